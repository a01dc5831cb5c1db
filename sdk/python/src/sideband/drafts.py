"""Messages as their author writes them."""

import hashlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import TypedDict

from ._json import Json, listed
from ._parts import split
from .errors import SidebandError
from .references import Referring, reference_of
from .results import Part, Severity, Verb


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
    reference: Referring | None
    """A stored object that is the whole body. Leave the text empty, and it becomes the preview."""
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
    reference: Referring | None = None
    payload: object = None
    if_version: int | None = None
    key: str | None = None
    reply_to: int | None = None
    channel: str | None = None
    event_type: str | None = None
    severity: Severity | None = None
    alert_key: str | None = None
    part: Part | None = None

    def in_parts(self) -> list[Draft]:
        """The parts of `long_text`, and last this message. They are always the same, so one can be sent again alone."""
        if not self.long_text:
            return [self]
        series, texts = split(self.long_text)
        summary = replace(self, long_text="", part=Part(series, None, len(texts)))
        plain = replace(summary, ask=False, ack=False, within=None, payload=None, reference=None)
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
            "reference": None if self.reference is None else reference_of(self.reference),
            "payload": self.payload,
            "if_version": self.if_version,
            "reply_to": self.reply_to,
            "channel": self.channel,
            "event_type": self.event_type,
            "severity": self.severity,
            "alert_key": self.alert_key,
        }
        return {name: value for name, value in fields.items() if value is not None}
