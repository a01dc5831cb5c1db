"""All that was done and seen in a run, as the checker takes it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

# The id of an accepted message, or why it was refused.
Verdict = int | str
Outcome = Literal["accepted", "refused", "unknown"]


class Letter(NamedTuple):
    """A message as it should arrive. Its text is numbered, so no two are equal."""

    sender: str
    verb: str
    kind: str
    to: tuple[str, ...]
    text: str


class Delivery(NamedTuple):
    id: int
    letter: Letter


@dataclass(slots=True)
class Send:
    """A letter sent under one key, however many times, and each different verdict that its sender was told."""

    letter: Letter
    is_allowed: bool
    verdicts: tuple[Verdict, ...] = ()

    @property
    def outcome(self) -> Outcome:
        if not self.verdicts:
            return "unknown"
        return "accepted" if isinstance(self.verdicts[0], int) else "refused"


class Address(NamedTuple):
    """The mail that a reader should get. `None` stands for any recipient, or any kind."""

    member: str | None
    kind: str | None

    def takes(self, letter: Letter) -> bool:
        return self.kind in (None, letter.kind) and (self.member is None or self.member in letter.to)


@dataclass
class Stint:
    """What a reader got from one start to the next. Up to the id `shown_before`, it knew its mail to be marked."""

    deliveries: list[Delivery]
    shown_before: int = 0


@dataclass
class Reading:
    reader: str
    address: Address
    stints: list[Stint]


@dataclass
class History:
    # For each sender, and each of its starts, the sends in order.
    sends: dict[str, list[list[Send]]]
    readings: list[Reading]
    trail: list[Delivery]
    # The id of each remembered text, or `None` where the answer never came.
    remembered: dict[str, int | None]
    # For each way of searching, the id and text of every unit found.
    recalled: dict[str, list[tuple[int, str]]]

    def all_sends(self) -> list[Send]:
        return [send for starts in self.sends.values() for sends in starts for send in sends]
