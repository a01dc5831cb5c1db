"""Messages and memory units as their author writes them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import TypedDict

from ._json import Json, listed
from ._parts import split
from .errors import SidebandError
from .results import Part, Severity, Verb

_UNITS_PER_REQUEST = 256
_UNIT_BYTES_PER_REQUEST = 128 << 10


class Options(TypedDict, total=False):
    """What every verb takes."""

    ask: bool
    """Expect a reply."""
    ack: bool
    """Expect an acknowledgement."""
    within: int | None
    """With `ask` or `ack`: the seconds until a reminder; if absent, the team's usual time."""
    long_text: str
    """Sent first, as numbered parts. The message itself is the summary that closes them."""
    payload: object
    """Any JSON."""
    if_version: int | None
    """Send only if the one recipient's status has this version."""
    key: str | None
    """A repeat with the same key sends nothing, and gets the first verdict."""


@dataclass(frozen=True, slots=True)
class Draft:
    """A message, with the `Options` and the arguments of the client's method for its verb."""

    verb: Verb
    text: str
    _: KW_ONLY
    to: str | Sequence[str] = ()
    ask: bool = False
    ack: bool = False
    within: int | None = None
    long_text: str = ""
    payload: object = None
    if_version: int | None = None
    key: str | None = None
    reply_to: int | None = None
    channel: str | None = None
    event_type: str | None = None
    severity: Severity | None = None
    alert_key: str | None = None
    part: Part | None = None

    def in_parts(self) -> list["Draft"]:
        """The parts of `long_text`, and last this message. They are always the same, so one can be sent again alone."""
        if not self.long_text:
            return [self]
        series, texts = split(self.long_text)
        summary = replace(self, long_text="", part=Part(series, None, len(texts)))
        plain = replace(summary, ask=False, ack=False, within=None, payload=None)
        # Hashed, so that a key of the greatest length leaves room for a number.
        stem = self.key and hashlib.sha256(self.key.encode(errors="replace")).hexdigest()
        parts = [
            replace(plain, text=text, part=Part(series, number, len(texts)), key=stem and f"{stem}-{number}")
            for number, text in enumerate(texts, 1)
        ]
        return [*parts, summary]

    def to_json(self) -> Json:
        if self.long_text:
            raise SidebandError("invalid", "a long text is several messages; submit each of the draft's `in_parts()`")
        fields = {
            "verb": self.verb,
            "text": self.text,
            "to": listed(self.to),
            "expects": "reply" if self.ask else "ack" if self.ack else None,
            "within_seconds": self.within,
            "part": self.part and asdict(self.part),
            "payload": self.payload,
            "if_version": self.if_version,
            "reply_to": self.reply_to,
            "channel": self.channel,
            "event_type": self.event_type,
            "severity": self.severity,
            "alert_key": self.alert_key,
        }
        return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True, slots=True)
class Unit:
    """One thing to remember, and the question that it answers."""

    text: str
    tags: str | Sequence[str] = ()
    question: str | None = None


def unit_batches(units: Iterable[Unit]) -> Iterator[list[Json]]:
    """Packs units, in order, into as few requests as the limits on one request allow."""
    batch: list[Json] = []
    batch_bytes = 0
    for unit in units:
        tags = listed(unit.tags)
        size = len("".join([unit.text, unit.question or "", *tags]).encode(errors="replace"))
        if batch and (len(batch) == _UNITS_PER_REQUEST or batch_bytes + size > _UNIT_BYTES_PER_REQUEST):
            yield batch
            batch, batch_bytes = [], 0
        batch.append({"text": unit.text, "tags": tags, "question": unit.question})
        batch_bytes += size
    if batch:
        yield batch
