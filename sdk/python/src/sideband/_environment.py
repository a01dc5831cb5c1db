"""Finding out which member this process is."""

import json
import os
from pathlib import Path

from .errors import SidebandError

DEFAULT_URL = "http://127.0.0.1:7420"


def url_and_token() -> tuple[str, str]:
    if path := os.environ.get("SIDEBAND_PROFILE"):
        return _read_profile(Path(path))
    if token := os.environ.get("SIDEBAND_TOKEN"):
        return os.environ.get("SIDEBAND_URL") or DEFAULT_URL, token
    raise SidebandError("unauthenticated", "set SIDEBAND_TOKEN, or start this program with `sideband run NAME --`")


def _read_profile(path: Path) -> tuple[str, str]:
    try:
        profile = json.loads(path.read_bytes())
    except OSError as error:
        raise SidebandError("invalid", f"cannot read the profile {path}: {error.strerror}") from None
    except ValueError:
        # The parser's error holds the text, and so the token.
        profile = None
    match profile:
        case {"url": str(url), "token": str(token)}:
            return url, token
    raise SidebandError("invalid", f"the profile {path} is not a JSON object with `url` and `token`")
