"""An agent on the Python SDK, which reconnects and sends again by itself."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from sideband import Accepted, AsyncClient, Draft, SidebandError

from .. import team, web
from ..history import Delivery, Letter
from .member import TICK, Member

NOTE_INTERVAL = 0.25
# Much shorter than the SDK's own, so that notes are also repeated while the first try is under way.
NOTE_PATIENCE = 4.0


def run(member: Member) -> None:
    member.start()
    asyncio.run(_work(member))


async def _work(member: Member) -> None:
    async with AsyncClient(web.url(web.ANY_GATEWAY), member.token) as client, asyncio.TaskGroup() as tasks:
        client.see(member.gauges.seen)
        for job in (_send, _read, _mark, *([_take_notes] if member.name == team.SCRIBE else [])):
            tasks.create_task(job(member, client))


async def _send(member: Member, client: AsyncClient) -> None:
    def record(key: str, verdict: asyncio.Future[Accepted]) -> None:
        try:
            member.answered(key, verdict.result().id)
        except SidebandError as refusal:
            member.answered(key, refusal.code)

    pipeline = await _insist(client.pipeline)
    while True:
        for key, draft, _ in member.due():
            (await pipeline.submit(Draft(**draft, key=key))).add_done_callback(partial(record, key))
        await asyncio.sleep(TICK)


async def _read(member: Member, client: AsyncClient) -> None:
    async for message in await _insist(client.subscribe):
        letter = Letter(message.sender, message.verb, message.kind, tuple(sorted(message.to)), message.text)
        member.received(Delivery(message.id, letter))


async def _mark(member: Member, client: AsyncClient) -> None:
    while True:
        if ids := member.take_unmarked():
            await _insist(partial(client.mark_shown, ids))
            member.marked(ids, client.seen)
        await asyncio.sleep(TICK)


async def _take_notes(member: Member, client: AsyncClient) -> None:
    """Keeps the encoder, the indexer and the summarizer at work."""
    gauges = member.gauges
    while gauges.rate > 0:
        gauges.note_begun += 1
        text, tag = team.note(gauges.note_begun)
        member.diary.write("remembered", text, None)
        member.diary.write("remembered", text, await _insist(partial(client.remember, text, tags=tag), NOTE_PATIENCE))
        await _insist(partial(client.set_status, current_goal=text), NOTE_PATIENCE)
        gauges.note_done = gauges.note_begun
        await asyncio.sleep(NOTE_INTERVAL)


async def _insist[T](attempt: Callable[[], Awaitable[T]], patience: float | None = None) -> T:
    """For what is safe to repeat."""
    while True:
        try:
            async with asyncio.timeout(patience):
                return await attempt()
        except TimeoutError:
            pass
        except SidebandError as error:
            if not error.is_transient:
                raise
        await asyncio.sleep(TICK)
