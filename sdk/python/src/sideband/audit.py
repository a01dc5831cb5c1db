"""The part of `AsyncClient` that reads the audit trail."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Literal, TypedDict, Unpack

from ._connection import Connection, Query, pauses
from ._json import parse
from .errors import SidebandError
from .results import Kind, Message

Happening = Literal[
    "message", "receipt", "refused", "retry", "admin", "presence", "notice", "alert", "claim", "task", "wait", "pause"
]


class LogOptions(TypedDict, total=False):
    """Which lines of the audit trail to read."""

    agent: str | None
    """Only what this member did or was sent."""
    kind: Kind | None
    """Only messages of this kind."""
    id: int | None
    """Only this entry."""
    after: int | None
    """Only entries after this one."""
    follow: bool
    """Go on with new entries, through any outage, until the client is closed."""


@dataclass(frozen=True, slots=True)
class LogLine:
    """One event of entry `id`, which may have several. `cause` is the entry that led to it.

    Admins and services are no `sender`. `text` is a message's text, or what happened.
    """

    id: int
    at: int
    event: Happening
    sender: str | None = field(metadata={"json": "from"})
    to: list[str]
    kind: Kind | None
    text: str
    message: Message | None = field(metadata={"of": Message})
    cause: int | None


class Audit:
    _connection: Connection

    async def log(self, **options: Unpack[LogOptions]) -> AsyncGenerator[LogLine]:
        """What I may see of the audit trail, oldest first."""
        async with aclosing(self._log_batches(options)) as batches:
            async for batch in batches:
                for line in batch:
                    yield line

    async def why(self, id: int) -> list[LogLine]:
        """What I may see of an entry and of the chain of its causes, oldest first."""
        return [line async for batch in self._read_log({"why": id}) for line in batch]

    async def _log_batches(self, options: LogOptions) -> AsyncGenerator[list[LogLine]]:
        # A break may come between the lines of one entry, so that entry is read again and those given are skipped.
        last_id, given, retries = (options.get("after") or 0) + 1, 0, None
        while True:
            query: Query = {**options, "after": last_id - 1}  # type: ignore[dict-item]  # its values count as `object`
            repeated = given
            try:
                async with aclosing(self._read_log(query)) as batches:
                    async for batch in batches:
                        retries, news = pauses(), []
                        for line in batch:
                            if repeated and line.id == last_id:
                                repeated -= 1
                            else:
                                last_id, given, repeated = line.id, given + 1 if line.id == last_id else 1, 0
                                news.append(line)
                        self._connection.see(last_id if given else 0)
                        yield news
                return
            except SidebandError as error:
                # As with the other streams, only the first connection fails in an outage.
                if retries is None or not options.get("follow"):
                    raise
                if self._connection.is_closed:
                    return
                if not error.is_transient:
                    raise
                await asyncio.sleep(next(retries))

    async def _read_log(self, query: Query) -> AsyncGenerator[list[LogLine]]:
        partial = b""
        # The gateway sends nothing while no entry passes the filters.
        async with aclosing(self._connection.stream("/v1/log", query, silence=None)) as chunks:
            async for chunk in chunks:
                *whole, partial = (partial + chunk).split(b"\n")
                yield [parse(LogLine, self._connection.decode(line)) for line in whole]
        if partial:
            raise SidebandError("unreadable", f"{self._connection.url} ended the log within a line")
