"""To and from the gateway's JSON."""

import functools
import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from .errors import SidebandError
from .references import Handle

Json = dict[str, Any]


def _plain(value: object) -> Json:
    if isinstance(value, Handle):
        return value.to_json()
    raise TypeError(f"it holds a {type(value).__name__}")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)


def encode(value: object) -> bytes:
    try:
        return _ENCODER.encode(value).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise SidebandError("invalid", f"this cannot be sent as JSON: {error}") from None


def listed(words: str | Sequence[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def parse[T](result: type[T], answer: Json) -> T:
    """Fills a dataclass, leaving out fields that a later gateway has added."""
    names, nested = _layout(result)  # type: ignore[arg-type]  # mypy does not see that every class is hashable
    try:
        values = {names[key]: value for key, value in answer.items() if key in names}
        for name, inner in nested.items():
            if value := values.get(name):
                values[name] = [parse(inner, one) for one in value] if isinstance(value, list) else parse(inner, value)
        return result(**values)
    except (TypeError, AttributeError) as error:
        raise SidebandError("unreadable", f"the answer is not a gateway's: {error}") from None


@functools.cache
def _layout(result: type[Any]) -> tuple[dict[str, str], dict[str, type[Any]]]:
    """Each field by its name in JSON, and the dataclass of each field that holds one or a list of them."""
    names = {field.metadata.get("json", field.name): field.name for field in fields(result)}
    return names, {field.name: field.metadata["of"] for field in fields(result) if "of" in field.metadata}
