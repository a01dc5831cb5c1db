"""To and from the gateway's JSON."""

import functools
import json
from dataclasses import fields
from typing import Any, TypeVar

from .errors import SidebandError

Json = dict[str, Any]
T = TypeVar("T")

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def encode(value: object) -> bytes:
    try:
        return _ENCODER.encode(value).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise SidebandError("invalid", f"this cannot be sent as JSON: {error}") from None


def parse(result: type[T], answer: Json) -> T:
    """Fills a dataclass, leaving out fields that a later gateway has added."""
    names = _field_names(result)  # type: ignore[arg-type]  # mypy does not see that every class is hashable
    try:
        return result(**{names[key]: value for key, value in answer.items() if key in names})
    except (TypeError, AttributeError) as error:
        raise SidebandError("unreadable", f"the answer is not a gateway's: {error}") from None


@functools.cache
def _field_names(result: type[Any]) -> dict[str, str]:
    return {field.metadata.get("json", field.name): field.name for field in fields(result)}
