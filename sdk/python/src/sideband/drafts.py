"""Messages and memory units as their author writes them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TypedDict

from ._json import Json
from .results import Severity, Verb

_UNITS_PER_REQUEST = 256
_UNIT_BYTES_PER_REQUEST = 128 << 10


class Options(TypedDict, total=False):
    """What every verb takes."""

    ask: bool
    """Expect a reply."""
    ack: bool
    """Expect an acknowledgement."""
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
    payload: object = None
    if_version: int | None = None
    key: str | None = None
    reply_to: int | None = None
    channel: str | None = None
    event_type: str | None = None
    severity: Severity | None = None
    alert_key: str | None = None

    def to_json(self) -> Json:
        fields = {
            "verb": self.verb,
            "text": self.text,
            "to": _listed(self.to),
            "expects": "reply" if self.ask else "ack" if self.ack else None,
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
        tags = _listed(unit.tags)
        size = len("".join([unit.text, unit.question or "", *tags]).encode(errors="replace"))
        if batch and (len(batch) == _UNITS_PER_REQUEST or batch_bytes + size > _UNIT_BYTES_PER_REQUEST):
            yield batch
            batch, batch_bytes = [], 0
        batch.append({"text": unit.text, "tags": tags, "question": unit.question})
        batch_bytes += size
    if batch:
        yield batch


def _listed(words: str | Sequence[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)
