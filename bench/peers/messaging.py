"""Times messages from one Python process to another, through Calfkit or Sideband's SDK. The job is JSON on stdin."""

import asyncio
import json
import logging
import multiprocessing
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

WARM_UP = 300
SHOWN_AT_ONCE = 500
PATIENCE = 120.0

Send = Callable[[int, str], Awaitable[object]]
Arrive = Callable[[int], None]


class Sideband:
    def __init__(self, url: str, tokens: list[str], to: str) -> None:
        self.url, self.tokens, self.to = url, tokens, to

    @asynccontextmanager
    async def sender(self) -> AsyncIterator[Send]:
        from sideband import AsyncClient, Draft

        async with AsyncClient(self.url, self.tokens[0]) as client, client.pipeline() as pipeline:
            yield lambda number, text: pipeline.submit(Draft("tell", f"{number:010}{text}", to=self.to))

    async def receive(self, arrive: Arrive) -> None:
        from sideband import AsyncClient

        async with AsyncClient(self.url, self.tokens[1]) as client, asyncio.TaskGroup() as marking:
            left_by_the_last_turn = max((message.id for message in (await client.inbox(peek=True)).messages), default=0)
            unshown: list[int] = []
            async for message in await client.subscribe(left_by_the_last_turn):
                arrive(int(message.text[:10]))
                unshown.append(message.id)
                if len(unshown) == SHOWN_AT_ONCE:
                    marking.create_task(client.mark_shown(unshown))
                    unshown = []


class Calfkit:
    """With its defaults, as the broker's superuser. Sends overlap, which is faster than awaiting each."""

    OVERLAPPING = 256

    def __init__(self, kafka: dict[str, str], topics: list[str]) -> None:
        self.kafka, (self.topic, self.answers) = kafka, topics

    def _connect(self) -> Any:
        from calfkit import Client
        from faststream.security import SASLScram512

        login = SASLScram512(self.kafka["sasl.username"], self.kafka["sasl.password"], use_ssl=False)
        return Client.connect(self.kafka["bootstrap.servers"], inbox_topic=self.answers, security=login)

    async def _create_topics(self, names: list[str]) -> None:
        """Calfkit counts on the broker to make them, which this one does not."""
        from aiokafka.admin import AIOKafkaAdminClient, NewTopic

        admin = AIOKafkaAdminClient(
            bootstrap_servers=self.kafka["bootstrap.servers"],
            security_protocol="SASL_PLAINTEXT",
            sasl_mechanism="SCRAM-SHA-512",
            sasl_plain_username=self.kafka["sasl.username"],
            sasl_plain_password=self.kafka["sasl.password"],
        )
        await admin.start()
        await admin.create_topics([NewTopic(name, 1, 1) for name in names])
        await admin.close()

    @asynccontextmanager
    async def sender(self) -> AsyncIterator[Send]:
        async with self._connect() as client, asyncio.TaskGroup() as sending:
            agent, room = client.agent(topic=self.topic), asyncio.Semaphore(self.OVERLAPPING)

            async def send(number: int, text: str) -> None:
                await room.acquire()
                sent = sending.create_task(agent.send(f"{number:010}{text}", correlation_id=str(number)))
                sent.add_done_callback(lambda _: room.release())

            yield send

    async def receive(self, arrive: Arrive) -> None:
        from calfkit import Worker, consumer

        # A group of its own, so that it does not wait for the last turn's to expire.
        name = f"receiver_{time.time_ns()}"
        await self._create_topics([f"{name}.private.return", f"consumer.{name}.private.input"])

        @consumer(subscribe_topics=self.topic, name=name)
        async def receiver(context: Any) -> None:
            arrive(int(context.correlation_id))

        async with Worker(self._connect(), nodes=[receiver]):
            await asyncio.Event().wait()


async def until(due: float) -> None:
    """The event loop alone would oversleep by up to a millisecond, which would count as latency."""
    await asyncio.sleep(due - time.monotonic() - 0.002)
    time.sleep(max(0.0, due - time.monotonic()))


async def measure(system: Sideband | Calfkit, job: dict[str, Any], arrivals: Any) -> dict[str, Any]:
    texts = job["texts"]

    async def all_arrived(numbers: range) -> None:
        async with asyncio.timeout(PATIENCE):
            for number in numbers:
                while not arrivals[number]:
                    await asyncio.sleep(0.005)

    async def paced(numbers: range, rate: float) -> list[float]:
        start = time.monotonic()
        dues = {number: start + index / rate for index, number in enumerate(numbers)}
        for number, due in dues.items():
            await until(due)
            await send(number, texts[number % len(texts)])
        await all_arrived(numbers)
        return [(arrivals[number] - due) * 1e3 for number, due in dues.items()]

    async with system.sender() as send:
        async with asyncio.timeout(PATIENCE):
            while not arrivals[0]:
                await send(0, " Is anybody there?")
                await asyncio.sleep(0.3)
        await paced(range(1, WARM_UP), 300)
        latencies = await paced(range(WARM_UP, WARM_UP + job["paced"]), job["rate"])
        flood, start = range(WARM_UP + job["paced"], len(arrivals)), time.time()
        for number in flood:
            await send(number, texts[number % len(texts)])
        await all_arrived(flood)
        return {"latencies": latencies, "sent": len(arrivals), "flood_start": start, "flood_end": time.time()}


def main() -> None:
    logging.disable(logging.INFO)
    job = json.load(sys.stdin)
    [(name, access)] = job["system"].items()
    system = Sideband(**access) if name == "sideband" else Calfkit(**access)
    processes = multiprocessing.get_context("fork")
    arrivals = processes.RawArray("d", WARM_UP + job["paced"] + job["flood"])

    def arrive(number: int) -> None:
        arrivals[number] = time.monotonic()

    receiver = processes.Process(target=lambda: asyncio.run(system.receive(arrive)))
    receiver.start()
    try:
        print(json.dumps(asyncio.run(measure(system, job, arrivals))))
    finally:
        receiver.kill()


if __name__ == "__main__":
    main()
