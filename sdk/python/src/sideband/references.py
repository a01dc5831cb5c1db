"""The names of stored objects."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from .errors import SidebandError

PREFIX = "sb:"
DIGITS = 32


@dataclass(frozen=True, slots=True)
class Stored:
    """An object. Its reference is `sb:` and the first 32 hex digits of its content's SHA-256."""

    reference: str
    bytes: int


@dataclass(frozen=True, slots=True)
class Handle:
    """A stored tensor, and the model that it is for. `dtype` is as safetensors names it, such as `F32`.

    It may stand anywhere in a payload, and arrives there as its `to_json()`.
    """

    reference: str
    dtype: str
    shape: list[int]
    model: str | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


# A mapping is a handle as it arrives in a payload.
Referring = str | Stored | Handle | Mapping[str, Any]


def reference_of(named: Referring) -> str:
    """Checked and in one spelling, since it becomes part of a URL and the name of a file."""
    typed = named.get("reference") if isinstance(named, Mapping) else getattr(named, "reference", named)
    if not (isinstance(typed, str) and re.fullmatch(f"{PREFIX}[0-9a-fA-F]{{{DIGITS}}}", typed.strip())):
        raise SidebandError("invalid", f"{typed!r:.80} is not a reference, which is {PREFIX} and {DIGITS} hex digits")
    return typed.strip().lower()
