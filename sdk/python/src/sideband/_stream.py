"""The WebSocket under subscriptions, pipelines and views, which reconnects by itself."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any, Self

import aiohttp

from ._closing import Closing
from ._connection import Connection, Query, Socket, pauses
from ._json import Json
from .errors import SidebandError


class Stream(Closing):
    """Opened by `async with` or by `await`. Only that first connection fails in an outage."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._following: asyncio.Task[None] | None = None
        self._socket: Socket | None = None
        self._news = asyncio.Event()
        self._is_closed = False
        self._ended: SidebandError | None = None

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        if self._following is None:
            self._socket = await self._connection.open_socket(self._query())
            self._following = asyncio.create_task(self._follow(self._socket))
            await super().__aenter__()
        return self

    async def close(self) -> None:
        self._is_closed = True
        self._end(SidebandError("invalid", "the stream is closed"))
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
        if self._socket:
            await _hang_up(self._socket)

    @abstractmethod
    def _query(self) -> Query:
        """What to ask for on each connection."""

    @abstractmethod
    async def _take(self, frame: Json) -> None:
        """Handles a frame, and ignores one of a kind that it does not know."""

    async def _exchange(self, socket: Socket) -> None:
        """Returns once the socket is closed or has missed its pings."""
        with suppress(aiohttp.ClientError, OSError):
            while (frame := await socket.receive()).type is aiohttp.WSMsgType.TEXT:
                await self._take(self._connection.decode(frame.data))
                self._news.set()

    def _end(self, cause: SidebandError) -> None:
        self._ended = self._ended or cause
        self._news.set()

    def _check_open(self) -> None:
        if self._ended:
            raise SidebandError(self._ended.code, self._ended.message)
        if self._following is None:
            raise SidebandError("invalid", "open the stream first, with `async with` or `await`")

    async def _until(self, condition: Callable[[], object], timeout: float | None) -> None:
        async with asyncio.timeout(timeout):
            while not condition():
                self._check_open()
                self._news.clear()
                await self._news.wait()

    async def _follow(self, socket: Socket) -> None:
        try:
            while True:
                await self._exchange(socket)
                await _hang_up(socket)
                socket = self._socket = await self._reopen()
        except SidebandError as refusal:
            self._end(refusal)
        except Exception as error:  # Or those who wait would wait for ever.
            self._end(SidebandError("unreadable", f"the stream is not a gateway's: {error}"))

    async def _reopen(self) -> Socket:
        """Tries until the socket is open, or is refused for good."""
        retries = pauses()
        while True:
            await asyncio.sleep(next(retries))
            try:
                return await self._connection.open_socket(self._query())
            except SidebandError as error:
                if not error.is_transient:
                    raise


async def _hang_up(socket: Socket) -> None:
    # A peer that reads nothing would hold up even the closing frame.
    with suppress(TimeoutError):
        await asyncio.wait_for(socket.close(), 1.0)
