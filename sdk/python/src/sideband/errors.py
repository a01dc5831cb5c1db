"""The one error type."""

from typing import Literal

Cause = Literal[
    "invalid",
    "forbidden",
    "not_found",
    "too_large",
    "unreadable",
    "unauthenticated",
    "unavailable",
    "unknown",
    "conflict",
    "rate_limited",
]


class SidebandError(Exception):
    """Why something was not done. After `unavailable` nothing was done; after `unknown` it may have been."""

    def __init__(self, code: Cause, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    @property
    def is_transient(self) -> bool:
        """Whether trying again later may succeed."""
        return self.code in ("unavailable", "unknown", "rate_limited")
