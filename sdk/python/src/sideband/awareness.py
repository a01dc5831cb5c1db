"""A local view of the team, kept up to date in the background."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ._connection import PATIENCE, Connection, Query, new_key
from ._json import Json
from ._publisher import FAREWELL_PATIENCE, Publisher
from ._stream import Stream
from .errors import SidebandError
from .view import Snapshot, TeamView

_BEAT_INTERVAL = 5.0
# Three beats may go missing.
_BEAT_LASTS_MS = 20_000


class AsyncAwareness(Stream, TeamView):
    """The team's statuses, complete once it is open. While it is open, its member is online."""

    def __init__(self, connection: Connection, publisher: Publisher, announce: Callable[[], Awaitable[None]]) -> None:
        super().__init__(connection)
        self._publisher = publisher
        self._announce = announce
        # Under `sideband run`, both send heartbeats for one life of the agent.
        self._run_id = os.environ.get("SIDEBAND_RUN") or new_key()
        self._latest = self._noticed = Snapshot()
        self._beating: asyncio.Task[None] | None = None
        self._one_beat = asyncio.Lock()

    async def changed(self, timeout: float | None = None) -> None:
        """Waits for a change since the last call, through any outage, unless the token no longer holds."""
        await self._until(lambda: self._latest is not self._noticed, timeout)
        self._noticed = self._latest

    async def wait_until(self, condition: Callable[[], object], timeout: float | None = None) -> None:
        """Waits until `condition`, which should only read this view, is true."""
        await self._until(condition, timeout)

    async def close(self) -> None:
        """Says that its member is offline. If that cannot be said, it is so after 20 s."""
        beating, self._beating = self._beating, None
        await super().close()
        if beating:
            try:
                with suppress(SidebandError, TimeoutError):
                    async with asyncio.timeout(FAREWELL_PATIENCE):
                        # Activity that came later would bring the member back.
                        await self._publisher.flush()
                        await self._beat("ended", lasts_ms=0)
            finally:
                beating.cancel()

    def _snapshot(self) -> Snapshot:
        return self._latest

    def _query(self) -> Query:
        return {"mail": False, "statuses": True}

    async def _take(self, frame: Json) -> None:
        self._latest = self._latest.after(frame)

    async def _opened(self) -> None:
        try:
            await self._until(self.members, PATIENCE)
        except TimeoutError:
            raise SidebandError("unavailable", f"{self._connection.url} did not send the team in time") from None
        await self._announce()
        self._noticed = self._latest
        self._beating = asyncio.create_task(self._keep_alive())

    async def _keep_alive(self) -> None:
        while not self._is_closed:
            try:
                await self._beat("alive", _BEAT_LASTS_MS)
            except SidebandError as error:
                if error.code in ("unauthenticated", "forbidden"):
                    return
            await asyncio.sleep(_BEAT_INTERVAL)

    async def _beat(self, sign: str, lasts_ms: int) -> None:
        heartbeat = {"sign": sign, "lasts_ms": lasts_ms, "run_id": self._run_id}
        # One at a time, so that the farewell is the last to arrive.
        async with self._one_beat:
            await self._publisher.send([{"step": {"heartbeat": heartbeat}}], _BEAT_INTERVAL)
