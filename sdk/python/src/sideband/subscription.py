"""Mail pushed as it arrives."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator

from ._connection import Connection, Query
from ._json import Json, parse
from ._stream import Stream
from .errors import SidebandError
from .results import Message

# Messages received and not yet asked for, past which the socket is not read.
_MOST_BUFFERED = 2048


class AsyncSubscription(Stream):
    """My unread mail, in order of id, each once. It stays unread until it is marked as shown.

    `cursor` is the id of the last message given out. Iterating ends when the subscription is closed.
    """

    def __init__(self, connection: Connection, cursor: int) -> None:
        super().__init__(connection)
        self.cursor = cursor
        self._last_received = cursor
        self._buffer: deque[Message] = deque()
        self._drained = asyncio.Event()

    async def next(self, timeout: float | None = None) -> Message:
        """Waits for a message through any outage, unless the token no longer holds. Cancelling it loses nothing."""
        if not self._buffer:
            await self._fill(timeout)
        return self._pop()

    async def batch(self, timeout: float | None = None) -> list[Message]:
        """The next message, and all that have already arrived behind it."""
        return [await self.next(timeout), *self._pop_all()]

    async def __aiter__(self) -> AsyncIterator[Message]:
        try:
            while True:
                yield await self.next()
        except SidebandError:
            if not self._is_closed:
                raise

    async def _fill(self, timeout: float | None) -> None:
        self._drained.set()
        await self._until(lambda: self._buffer, timeout)

    def _pop(self) -> Message:
        message = self._buffer.popleft()
        self.cursor = message.id
        return message

    def _pop_all(self) -> list[Message]:
        return [self._pop() for _ in range(len(self._buffer))]

    def _query(self) -> Query:
        return {"after": self._last_received}

    async def _take(self, frame: Json) -> None:
        if "message" not in frame:
            return
        while len(self._buffer) >= _MOST_BUFFERED:
            self._drained.clear()
            await self._drained.wait()
        message = parse(Message, frame["message"])
        self._connection.see(message.id)
        self._last_received = message.id
        self._buffer.append(message)
