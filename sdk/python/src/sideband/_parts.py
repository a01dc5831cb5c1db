"""Cutting a long text exactly as the Rust SDK does."""

import hashlib

from .errors import SidebandError

# A part fits one delivery of a hook.
_PART_BYTES = 3000


def split(text: str) -> tuple[str, list[str]]:
    """The name of the text's series, and its parts. A part ends with a line if that leaves it at least half full."""
    try:
        whole = text.encode()
    except UnicodeEncodeError as error:
        raise SidebandError("invalid", f"this cannot be sent as JSON: {error}") from None
    parts, start = [], 0
    while start < len(whole):
        part = whole[start : start + _PART_BYTES].decode(errors="ignore").encode()
        if start + len(part) < len(whole) and (line_end := part.rfind(b"\n")) >= len(part) // 2:
            part = part[: line_end + 1]
        parts.append(part.decode())
        start += len(part)
    return hashlib.sha256(whole).hexdigest()[:8], parts
