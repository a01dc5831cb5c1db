"""An agent on a bare WebSocket, which turns to the other gateway at the first doubt."""

import asyncio
import itertools
import json
import time
import uuid
from socket import IPPROTO_TCP, TCP_CORK
from typing import Any

import aiohttp

from .. import team, web
from .member import TICK, Member

CONNECT_PATIENCE = 2.0


def run(member: Member) -> None:
    member.start()
    asyncio.run(Agent(member).run())


class Agent:
    def __init__(self, member: Member) -> None:
        self._member, self._cursor = member, 0
        # The ids in each marking that has no verdict, by its key.
        self._markings: dict[str, list[int]] = {}

    async def run(self) -> None:
        for gateway in itertools.cycle(self._member.random.sample(web.GATEWAYS, len(web.GATEWAYS))):
            try:
                async with aiohttp.ClientSession() as session:
                    await self._exchange(session, gateway)
            except* (aiohttp.ClientError, OSError) as errors:
                print(time.strftime("%H:%M:%S", time.gmtime()), gateway, repr(errors.exceptions[0])[:100], flush=True)
            await asyncio.sleep(TICK)

    async def _exchange(self, session: aiohttp.ClientSession, gateway: str) -> None:
        member = self._member
        async with asyncio.timeout(CONNECT_PATIENCE):
            address = f"{web.url(gateway)}/v1/stream?after={self._cursor}"
            socket = await session.ws_connect(address, headers=web.credentials(member.token, member.gauges.seen))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._write(socket))
            tasks.create_task(self._watch())
            while (frame := await socket.receive()).type is aiohttp.WSMsgType.TEXT:
                self._take(json.loads(frame.data))
            raise ConnectionError(f"closed: {frame.extra}")

    async def _write(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        member, tcp = self._member, socket.get_extra_info("socket")
        messages, markings = list(member.unanswered.values()), dict(self._markings)
        while True:
            # As one packet, which the gateway passes on as one batch.
            tcp.setsockopt(IPPROTO_TCP, TCP_CORK, True)
            for key, draft, _ in messages:
                await socket.send_json({"key": key, "action": {"send": draft}})
            for key, ids in markings.items():
                await socket.send_json({"key": key, "action": {"mark_shown": {"ids": ids}}})
            tcp.setsockopt(IPPROTO_TCP, TCP_CORK, False)
            await asyncio.sleep(TICK)
            messages, markings = member.due(), {uuid.uuid4().hex: ids} if (ids := member.take_unmarked()) else {}
            self._markings |= markings

    async def _watch(self) -> None:
        while not self._member.loses_patience():
            await asyncio.sleep(TICK)
        raise TimeoutError("no verdict")

    def _take(self, frame: dict[str, Any]) -> None:
        match frame:
            case {"message": message}:
                self._member.received(team.delivery(message))
                self._cursor = message["id"]
            case {"accepted": {"key": key, "id": id}} if key in self._markings:
                self._member.marked(self._markings.pop(key), id)
            case {"accepted": {"key": key, "id": id}}:
                self._member.answered(key, id)
            case {"refused": {"key": key, "error": error}} if key not in self._markings:
                self._member.answered(key, error["code"])
            case _:
                raise ValueError(f"unexpected frame: {frame}")
