"""Which faults a run has, and the rate at which messages must be sent to end together with them."""

from collections.abc import Callable
from itertools import chain, cycle, islice
from random import Random
from typing import NamedTuple

from .faults import Faults, Struck


class Kind(NamedTuple):
    strike: Callable[[Faults], Struck]
    in_a_hundred: int
    # Roughly, with the recovery.
    seconds: float

    @property
    def name(self) -> str:
        return self.strike.__name__.replace("_", "-")


# A run with fewer faults than there are kinds takes the first.
KINDS = [
    Kind(Faults.kill_broker, 4, 17),
    Kind(Faults.freeze_owner, 9, 6),
    Kind(Faults.partition_owner, 5, 9),
    Kind(Faults.kill_gateway, 13, 3),
    Kind(Faults.kill_agent, 10, 2),
    Kind(Faults.kill_postgres, 5, 4),
    Kind(Faults.kill_owner, 12, 6),
    Kind(Faults.power_loss, 3, 20),
    Kind(Faults.partition_broker, 3, 16),
    Kind(Faults.full_disk, 2, 18),
    Kind(Faults.partition_gateway, 4, 12),
    Kind(Faults.partition_agent, 4, 10),
    Kind(Faults.kill_standby, 6, 3),
    Kind(Faults.kill_indexer, 6, 3),
    Kind(Faults.kill_encoder, 4, 3),
    Kind(Faults.kill_summarizer, 4, 2),
    Kind(Faults.postgres_away, 2, 9),
    Kind(Faults.encoder_away, 2, 9),
    Kind(Faults.reader_never_reads, 2, 4),
]


def draw(count: int, among: list[Kind], random: Random) -> list[Kind]:
    """Every kind once, and the rest by weight."""
    rest = [kind for kind in among for _ in range(kind.in_a_hundred - 1)]
    random.shuffle(rest)
    kinds = list(islice(chain(among, cycle(rest)), count))
    random.shuffle(kinds)
    return kinds


def seconds_left(done: list[Kind], took: float, left: list[Kind]) -> float:
    """The usual time, scaled by how this machine has done so far."""
    # So that the first faults do not swing the estimate.
    steadying = 30
    slowness = (took + steadying) / (sum(kind.seconds for kind in done) + steadying)
    return slowness * sum(kind.seconds for kind in left)
