"""What an agent does and records, however it reaches the team."""

import time
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from .. import team
from ..diary import Diary
from ..gauges import Gauges
from ..history import Address, Delivery, Verdict

# Agents send in bursts, which cost the brokers far less than single messages.
TICK = 0.1
# Messages without a verdict. Far fewer than the keys that the router remembers, so all can be sent again.
WINDOW = 2000
# Seconds without a verdict before all is sent again. Often less than a failover, so that retries race originals.
VERDICT_PATIENCE = (2.0, 6.0)
GATEWAY = "a gateway"


class Outgoing(NamedTuple):
    key: str
    draft: dict[str, Any]
    sent_at: float


class Member:
    def __init__(self, name: str, seed: int, token: str, kafka: dict[str, str], diary: str) -> None:
        self.name, self.token, self.kafka, self._seed = name, token, kafka, seed
        self.gauges, self.diary = Gauges.open(Path.cwd()), Diary(Path(diary))
        self.random = Random(f"{seed} {name} {self.gauges.sent}")
        # By key, in the order sent.
        self.unanswered: dict[str, Outgoing] = {}
        self._unmarked: list[int] = []
        self._credit, self._credited_at = 0.0, time.monotonic()
        self._answered_at, self._patience = time.monotonic(), self.random.uniform(*VERDICT_PATIENCE)

    def start(self, sources: dict[str, Address] | None = None) -> None:
        """`sources` are where it reads, if not on a gateway."""
        self.diary.write("started", sources or {GATEWAY: Address(self.name, None)})

    def due(self) -> list[Outgoing]:
        """The new messages that the rate calls for by now."""
        now, rate = time.monotonic(), self.gauges.rate
        self._credit += rate * min(now - self._credited_at, 1.0)
        self._credited_at = now
        count, self._credit = divmod(self._credit, 1)
        self.gauges.has_finished = rate == 0 and not self.unanswered
        return [self._compose(now) for _ in range(min(int(count), WINDOW - len(self.unanswered)))]

    def loses_patience(self) -> bool:
        """Whether to send again. The wait doubles until it has caught up, or retries would swamp a slow machine."""
        now, oldest = time.monotonic(), next(iter(self.unanswered.values()), None)
        if oldest is None or now - oldest.sent_at < min(VERDICT_PATIENCE):
            self._patience = self.random.uniform(*VERDICT_PATIENCE)
        elif now - max(oldest.sent_at, self._answered_at) > self._patience:
            self._answered_at, self._patience = now, 2 * self._patience
            return True
        return False

    def answered(self, key: str, verdict: Verdict) -> None:
        self.diary.write("answered", int(key), verdict)
        if outgoing := self.unanswered.pop(key, None):
            self._answered_at = time.monotonic()
            self.gauges.longest_wait = max(self.gauges.longest_wait, self._answered_at - outgoing.sent_at)
            if isinstance(verdict, int):
                self.see(verdict)
                self.gauges.last_accepted = int(key)
                self.gauges.accepted += 1

    def received(self, delivery: Delivery, source: str = GATEWAY) -> None:
        if delivery.letter.sender != team.SYSTEM:
            self.diary.write("received", source, *delivery)
        self._unmarked.append(delivery.id)

    def take_unmarked(self) -> list[int]:
        ids, self._unmarked = self._unmarked, []
        return ids

    def marked(self, ids: list[int], seq: int) -> None:
        """No gateway that has reached entry `seq` may push these again."""
        self.see(seq)
        self.diary.write("shown", max(ids))

    def see(self, seq: int) -> None:
        self.gauges.seen = max(self.gauges.seen, seq)

    def _compose(self, now: float) -> Outgoing:
        self.gauges.sent += 1
        number = self.gauges.sent
        letter = team.compose(self._seed, self.name, number)
        self.diary.write("sent", number, team.is_allowed(letter), letter)
        outgoing = self.unanswered[str(number)] = Outgoing(str(number), team.draft(letter), now)
        return outgoing
