"""Activity on its way out: summarized, masked, and sent in the order in which it was given."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ._connection import PATIENCE, Connection
from ._json import Json, encode, parse
from ._masking import Masker, Rule
from .errors import SidebandError
from .results import Heard, Moment, Status
from .steps import Finish, Prompt, Step, Summarize, to_json

# How long closing waits for the last words to leave.
FAREWELL_PATIENCE = 3.0
_BROADCAST_PATIENCE = 5.0
_BYTES_PER_REQUEST = 256 << 10
# Broadcasts that wait for a slow gateway. Past this, the oldest are dropped.
_MOST_WAITING = 1000

_log = logging.getLogger("sideband")


class Publisher:
    def __init__(self, connection: Connection, summarize: Summarize | None) -> None:
        self._connection = connection
        self._summarize = summarize
        self._masker: Masker | None = None
        self._waiting: deque[Sequence[Step]] = deque(maxlen=_MOST_WAITING)
        self._last_round: asyncio.Task[None] | None = None
        self._is_round_due = False
        self._has_warned = False

    async def masker(self, patience: float = PATIENCE) -> Masker:
        """Fails if the rules cannot be had, so that nothing leaves unmasked."""
        if self._masker is None:
            answer = await self._connection.request("GET", "/v1/masking", patience=patience)
            rules = [parse(Rule, rule) for rule in answer]
            if not rules:
                raise SidebandError("unreadable", f"{self._connection.url} gave no masking rules")
            self._masker = Masker(rules)
        return self._masker

    async def publish(self, steps: Sequence[Step]) -> Status:
        if not steps:
            raise SidebandError("invalid", "there is no activity to publish")
        await self.flush()
        for activities in _requests(await self._outgoing(steps)):
            status = await self._connection.post("/v1/activity", {"activities": activities})
        return parse(Status, status)

    async def hear(self, moment: Moment, steps: Sequence[Step], edits: Json) -> Heard:
        await self.flush()
        hearing = {"moment": moment, "activities": await self._outgoing(steps), "edits": edits}
        return parse(Heard, await self._connection.post("/v1/hear", hearing))

    async def send(self, activities: list[Json], patience: float) -> None:
        await self._connection.post("/v1/hear", {"moment": "busy", "activities": activities}, patience)

    def broadcast(self, steps: Sequence[Step]) -> None:
        """Safe from any thread."""
        self._waiting.append(steps)
        # With no loop yet, the steps wait for the next flush.
        with suppress(RuntimeError):
            (self._connection.loop or asyncio.get_running_loop()).call_soon_threadsafe(self._start_round)

    async def flush(self) -> None:
        """Waits until every broadcast so far is sent or given up."""
        self._start_round()
        if self._last_round:
            await asyncio.wait([self._last_round])

    async def close(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.flush(), FAREWELL_PATIENCE)
        if self._last_round and self._last_round.cancel():
            await asyncio.wait([self._last_round])

    def _start_round(self) -> None:
        if self._waiting and not self._is_round_due:
            self._is_round_due = True
            self._last_round = asyncio.create_task(self._round(after=self._last_round))

    async def _round(self, after: asyncio.Task[None] | None) -> None:
        if after and not after.done():
            await after
        self._is_round_due = False
        broadcasts = [self._waiting.popleft() for _ in range(len(self._waiting))]
        try:
            await self.masker(_BROADCAST_PATIENCE)
            outgoing = [activity for steps in broadcasts for activity in await self._outgoing(steps)]
            for activities in _requests(outgoing):
                await self.send(activities, _BROADCAST_PATIENCE)
            self._has_warned = False
        except Exception as error:  # Even one from the user's summary function: nobody waits here to be told.
            if not self._has_warned:
                _log.warning("activity was not sent, and the work goes on: %s: %s", type(error).__name__, error)
            self._has_warned = True

    async def _outgoing(self, steps: Sequence[Step]) -> list[Json]:
        if not steps:
            return []
        masker = await self.masker()
        return [{"step": masker.fields(to_json(step))} for step in await self._summarized(steps)]

    async def _summarized(self, steps: Sequence[Step]) -> Sequence[Step]:
        raw: list[Step] = [step for step in steps if not isinstance(step, dict)]
        if not (self._summarize and raw):
            return steps
        stated = [step for step in steps if isinstance(step, dict)]
        # An empty prompt says that the agent is at work, and no more.
        presence = Finish(failed=raw[-1].failed) if isinstance(raw[-1], Finish) else Prompt("")
        # It may call a model, and heartbeats must go on meanwhile.
        summary = await asyncio.to_thread(self._summarize, raw)
        return [*stated, summary, presence] if summary else [*stated, presence]


def _requests(activities: list[Json]) -> Iterator[list[Json]]:
    start = size = 0
    for end, activity in enumerate(activities, 1):
        size += len(encode(activity))
        if size >= _BYTES_PER_REQUEST or end == len(activities):
            yield activities[start:end]
            start, size = end, 0
