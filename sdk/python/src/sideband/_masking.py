"""Takes credentials out of activity before it leaves this host. The rules are the gateway's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import re2  # type: ignore[import-untyped]

from ._json import Json
from .errors import SidebandError

# Colours would stand between a name and its value.
_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_MASK = b"[masked]"
# A status is made from the start of each text, so the rest need not travel.
_KEPT_BYTES = 4000
# The search goes past what is kept: a credential cut in half would not be recognised.
_SEARCHED_BYTES = 8000


@dataclass
class Rule:
    pattern: str
    keywords: list[str]
    needs_digit: bool

    @cached_property
    def compiled(self) -> re2._Regexp:
        options = re2.Options()
        # The rules are written over bytes.
        options.encoding = re2.Options.Encoding.LATIN1
        options.log_errors = False
        try:
            return re2.compile(self.pattern.encode(), options)
        except re2.error as error:
            raise SidebandError("unreadable", f"a masking rule of the gateway does not compile: {error}") from None

    def find(self, text: bytes) -> Iterator[tuple[int, int]]:
        """Each credential is in the span of the pattern's groups, or is the whole match if there are none."""
        for found in self.compiled.finditer(text):
            groups = [found.span(group) for group in range(1, self.compiled.groups + 1) if found.start(group) >= 0]
            starts, ends = zip(*groups or [found.span()], strict=True)
            start, end = _character_start(text, min(starts)), _character_end(text, max(ends))
            if not self.needs_digit or any(byte in b"0123456789" for byte in text[start:end]):
                yield start, end


@dataclass
class Masker:
    rules: list[Rule]

    def fields(self, fields: Json) -> Json:
        """Masks every text, at any depth."""
        return {name: self._value(value) for name, value in fields.items()}

    def text(self, text: str) -> str:
        """The start of `text`, with its credentials masked."""
        text = _COLOUR.sub("", text)
        whole = text[:_SEARCHED_BYTES].encode(errors="replace")
        kept = _character_start(whole, _KEPT_BYTES)
        masked, done = bytearray(), 0
        for start, end in sorted(self._find(whole[: _character_start(whole, _SEARCHED_BYTES)])):
            if start >= kept:
                break
            if start > done or not masked:
                masked += whole[done:start] + _MASK
            done = max(done, end)
        masked += whole[done:kept]
        is_cut = max(done, kept) < len(whole) or len(text) > _SEARCHED_BYTES
        return masked.decode() + ("…" if is_cut else "")

    def _value(self, value: object) -> object:
        match value:
            case str():
                return self.text(value)
            case dict():
                return self.fields(value)
            case list() | tuple():
                return [self._value(item) for item in value]
        return value

    def _find(self, text: bytes) -> Iterator[tuple[int, int]]:
        lowercase = text.lower().decode()
        for rule in self.rules:
            if any(map(lowercase.__contains__, rule.keywords)):
                yield from rule.find(text)


def _is_inside_character(text: bytes, index: int) -> bool:
    return index < len(text) and text[index] & 0xC0 == 0x80


def _character_start(text: bytes, index: int) -> int:
    while _is_inside_character(text, index):
        index -= 1
    return min(index, len(text))


def _character_end(text: bytes, index: int) -> int:
    while _is_inside_character(text, index):
        index += 1
    return index
