"""What one agent did and saw, as JSON Lines. Each line is written before the agent acts on it."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .history import Address, Delivery, History, Letter, Reading, Send, Stint


class Diary:
    def __init__(self, path: Path) -> None:
        # Unbuffered, since the agent may be killed at any moment.
        self._file = path.open("ab", buffering=0)
        # That can also tear a line, which this ends.
        self._file.write(b"\n")

    def write(self, *entry: object) -> None:
        self._file.write(f"{json.dumps(entry)}\n".encode())


class Pool:
    """Holds each letter once, however many saw it, so that a million fit in memory."""

    def __init__(self) -> None:
        self._letters: dict[Letter, Letter] = {}
        self._recipients: dict[tuple[str, ...], tuple[str, ...]] = {}

    def letter(self, sender: str, verb: str, kind: str, to: list[str] | tuple[str, ...], text: str) -> Letter:
        to = tuple(to)
        if (known := self._letters.get((sender, verb, kind, to, text))) is None:
            known = Letter(*map(sys.intern, (sender, verb, kind)), self._recipients.setdefault(to, to), text)
            self._letters[known] = known
        return known


def read_into(history: History, member: str, path: Path, pool: Pool) -> None:
    starts = history.sends[member] = []
    sends: dict[int, Send] = {}
    readings: dict[str, Reading] = {}
    shown = 0
    for entry in _entries(path):
        match entry:
            case ["received", source, id, letter]:
                readings[source].stints[-1].deliveries.append(Delivery(id, pool.letter(*letter)))
            case ["sent", number, is_allowed, letter]:
                sends[number] = Send(pool.letter(*letter), is_allowed)
                starts[-1].append(sends[number])
            case ["answered", number, verdict]:
                if verdict not in sends[number].verdicts:
                    sends[number].verdicts += (verdict,)
            case ["shown", id]:
                shown = max(shown, id)
            case ["remembered", text, id]:
                history.remembered[text] = id
            case ["started", sources]:
                starts.append([])
                for source, address in sources.items():
                    reading = readings.setdefault(source, Reading(f"{member} on {source}", Address(*address), []))
                    reading.stints.append(Stint([], shown))
            case _:
                raise ValueError(f"{path} has the entry {entry}")
    history.readings += readings.values()


def _entries(path: Path) -> Iterator[list[Any]]:
    """Without torn lines, on which the agent never acted."""
    with path.open() as lines:
        for line in lines:
            with suppress(ValueError):
                yield json.loads(line)
