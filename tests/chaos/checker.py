"""Finds every broken promise in a history. It does no I/O and knows nothing of how the history came about.

The audit trail is checked against what senders were told, and then each reader against the trail. A send whose outcome
is unknown may be in the trail or not, but if it is, all its recipients must have it.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .history import Delivery, History, Letter, Reading, Send

Kind = Literal["lost", "duplicated", "reordered", "misdelivered", "misjudged", "unit missing", "unit doubled"]


class Anomaly(NamedTuple):
    kind: Kind
    where: str
    what: str


def check(history: History) -> Iterator[Anomaly]:
    sends = {send.letter: send for send in history.all_sends()}
    # Reversed, so that a letter that is there twice has its first id.
    ids = {letter: id for id, letter in reversed(history.trail)}
    yield from _check_trail(history.trail, sends, ids)
    for sender, starts in history.sends.items():
        yield from _check_order(sender, starts, ids)
    for send in sends.values():
        yield from _check_verdicts(send, ids.get(send.letter))
    for reading in history.readings:
        yield from _check_reading(reading, history.trail)
    for search, found in history.recalled.items():
        yield from _check_memory(search, found, history.remembered)


def _check_trail(trail: list[Delivery], sends: dict[Letter, Send], ids: dict[Letter, int]) -> Iterator[Anomaly]:
    last = 0
    for id, letter in trail:
        if letter not in sends:
            yield Anomaly("misdelivered", "trail", f"{id} was never sent: {letter}")
        elif sends[letter].outcome == "refused" or not sends[letter].is_allowed:
            yield Anomaly("misdelivered", "trail", f"{id} was refused, or should have been: {letter}")
        if id != ids[letter] or id == last:
            yield Anomaly("duplicated", "trail", f"{id} repeats {ids[letter]}: {letter}")
        elif id < last:
            yield Anomaly("reordered", "trail", f"{id} is after {last}")
        last = id


def _check_verdicts(send: Send, id_in_trail: int | None) -> Iterator[Anomaly]:
    sender = send.letter.sender
    if len(send.verdicts) > 1:
        yield Anomaly("duplicated", sender, f"one key has the verdicts {send.verdicts}: {send.letter}")
    if send.outcome == "accepted" and id_in_trail != send.verdicts[0]:
        yield Anomaly("lost", "trail", f"{send.verdicts[0]} was accepted: {send.letter}")
    if send.outcome == "refused" and send.is_allowed:
        yield Anomaly("misjudged", sender, f"refused with {send.verdicts[0]!r}: {send.letter}")


def _check_order(sender: str, starts: list[list[Send]], ids: dict[Letter, int]) -> Iterator[Anomaly]:
    """Order holds per connection, and after a verdict.

    Each new connection begins with all that has no verdict, so order holds from one start of a sender to the next. Only
    what it left without a verdict when it was killed may be overtaken.
    """
    last_accepted = 0
    for sends in starts:
        last = last_accepted
        for send in sends:
            if (id := ids.get(send.letter)) is None:
                continue
            if id < last:
                yield Anomaly("reordered", sender, f"{id} was sent after {last}: {send.letter}")
            last = id
            if send.outcome == "accepted":
                last_accepted = id


def _check_reading(reading: Reading, trail: list[Delivery]) -> Iterator[Anomaly]:
    """Mail comes once and in order. After a crash it may come again, unless it was marked as shown."""
    due = {id: letter for id, letter in trail if reading.address.takes(letter)}
    latest_stint: dict[int, int] = {}
    highest = 0
    for number, stint in enumerate(reading.stints):
        for id, letter in stint.deliveries:
            if due.get(id) != letter:
                yield Anomaly("misdelivered", reading.reader, f"{id} should be {due.get(id)}, but is {letter}")
                continue
            if id not in latest_stint:
                if id < highest:
                    yield Anomaly("reordered", reading.reader, f"{id} came after {highest}")
            elif latest_stint[id] == number or id <= stint.shown_before:
                yield Anomaly("duplicated", reading.reader, f"{id} came again: {letter}")
            latest_stint[id], highest = number, max(highest, id)
    for id, letter in due.items():
        if id not in latest_stint:
            yield Anomaly("lost", reading.reader, f"{id} never came: {letter}")


def _check_memory(search: str, found: list[tuple[int, str]], remembered: dict[str, int | None]) -> Iterator[Anomaly]:
    for text, count in Counter(text for _, text in found).items():
        if text not in remembered:
            yield Anomaly("misdelivered", search, f"{text!r} was never remembered")
        if count > 1:
            yield Anomaly("unit doubled", search, f"{text!r} was found {count} times")
    units = set(found)
    for text, id in remembered.items():
        if id is not None and (id, text) not in units:
            yield Anomaly("unit missing", search, f"{text!r} was remembered as {id}")
