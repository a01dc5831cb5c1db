"""Sending in volume."""

import asyncio
import concurrent.futures
import itertools
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import aiohttp

from ._connection import Connection, Query, Socket, new_key
from ._json import Json, encode, parse
from ._stream import Stream
from .drafts import Draft
from .errors import SidebandError
from .results import Accepted

# Commands without a verdict. Far fewer than the keys that the router remembers, so all can be sent again.
WINDOW = 2048


@dataclass(slots=True)
class Submitted:
    frame: bytes
    verdict: asyncio.Future[Accepted] | concurrent.futures.Future[Accepted]
    free_place: Callable[[], None]

    def settle(self, outcome: Accepted | SidebandError) -> None:
        self.free_place()
        # Its sender may have cancelled the wait.
        with suppress(asyncio.InvalidStateError, concurrent.futures.InvalidStateError):
            if isinstance(outcome, Accepted):
                self.verdict.set_result(outcome)
            else:
                self.verdict.set_exception(outcome)


class AsyncPipeline(Stream):
    """Sends messages in order without waiting for their verdicts.

    After a lost connection it sends those without a verdict again, with their keys, so each takes effect once.
    Leaving its `with` block normally waits for every verdict; `close` gives up on them.
    """

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._window = asyncio.Semaphore(WINDOW)
        self._keys = map(f"{new_key()}-{{}}".format, itertools.count())
        self._unsent: deque[Submitted] = deque()
        self._has_unsent = asyncio.Event()
        # In the order sent, which is the order of the verdicts.
        self._unanswered: deque[Submitted] = deque()

    async def submit(self, draft: Draft) -> asyncio.Future[Accepted]:
        """Queues a message and gives its future verdict. It waits only while too many have no verdict yet."""
        frame = self._frame(draft)
        await self._window.acquire()
        verdict: asyncio.Future[Accepted] = asyncio.get_running_loop().create_future()
        self._enqueue(Submitted(frame, verdict, self._window.release))
        return verdict

    async def flush(self, timeout: float | None = None) -> None:
        """Waits, through any outage, until every message has its verdict."""
        await self._until(lambda: not (self._unsent or self._unanswered), timeout)

    async def __aexit__(self, kind: object = None, *error: object) -> None:
        try:
            if kind is None:
                await self.flush()
        finally:
            await self.close()

    def _frame(self, draft: Draft) -> bytes:
        self._check_open()
        key = next(self._keys) if draft.key is None else draft.key
        frame = encode({"key": key, "action": {"send": draft.to_json()}})
        self._connection.check_size(frame)
        return frame

    def _enqueue(self, command: Submitted) -> None:
        if self._ended:
            command.settle(self._ended)
        else:
            self._unsent.append(command)
            self._has_unsent.set()

    def _query(self) -> Query:
        return {"mail": False}

    async def _exchange(self, socket: Socket) -> None:
        # It reads while it writes, or both ends could block.
        writing = asyncio.create_task(self._write(socket))
        try:
            await super()._exchange(socket)
        finally:
            writing.cancel()

    async def _write(self, socket: Socket) -> None:
        # A broken socket ends the reading too, and that reconnects.
        with suppress(aiohttp.ClientError, OSError):
            for command in list(self._unanswered):
                await socket.send_frame(command.frame, aiohttp.WSMsgType.TEXT)
            while True:
                while self._unsent:
                    self._unanswered.append(command := self._unsent.popleft())
                    await socket.send_frame(command.frame, aiohttp.WSMsgType.TEXT)
                self._has_unsent.clear()
                await self._has_unsent.wait()

    async def _take(self, frame: Json) -> None:
        if "accepted" in frame:
            accepted = parse(Accepted, frame["accepted"])
            self._connection.see(accepted.seq or accepted.id)
            self._unanswered.popleft().settle(accepted)
        elif "refused" in frame:
            refusal = frame["refused"]["error"]
            self._unanswered.popleft().settle(SidebandError(refusal["code"], refusal["message"]))

    def _end(self, cause: SidebandError) -> None:
        super()._end(cause)
        while self._unanswered:
            self._unanswered.popleft().settle(SidebandError("unknown", f"the verdict never came: {cause}"))
        while self._unsent:
            self._unsent.popleft().settle(cause)
