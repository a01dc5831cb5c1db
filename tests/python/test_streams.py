"""Subscriptions and pipelines, through outages."""

import asyncio

import pytest

from sideband import Draft, Message, SidebandError
from stack import PATIENCE, Gateway, Team, eventually
from wire import Wire

# More than a pipeline's window and a subscription's buffer.
MANY = [f"message {number}" for number in range(5000)]


def test_many_messages_arrive_in_order_and_a_cursor_resumes_them(team: Team) -> None:
    backend, frontend = team.client("backend"), team.client("frontend")
    with frontend.subscribe() as mail:
        with backend.pipeline() as pipeline:
            refused = pipeline.submit(Draft("direct", "Do my work", to="lead"))
            verdicts = [pipeline.submit(Draft("tell", text, to="frontend")) for text in MANY]
            with pytest.raises(SidebandError, match="max-command-bytes"):
                pipeline.submit(Draft("tell", "x" * (9 << 20), to="frontend"))
        received: list[Message] = []
        while len(received) < len(MANY):
            received += mail.batch(PATIENCE)
        with pytest.raises(TimeoutError):
            mail.next(0)
    assert list(mail) == []

    assert [(message.id, message.text) for message in received] == [
        (verdict.result(0).id, text) for verdict, text in zip(verdicts, MANY, strict=True)
    ]
    assert backend.seen == mail.cursor == received[-1].id
    with pytest.raises(SidebandError, match="report"):
        refused.result(0)
    with frontend.subscribe(received[-2].id) as rest:
        assert next(iter(rest)) == received[-1]


async def test_streams_resume_when_their_gateway_is_back(team: Team, gateway: Gateway) -> None:
    async with (
        team.async_client("lead") as lead,
        team.async_client("backend", gateway.url) as backend,
        team.async_client("frontend", gateway.url) as frontend,
        backend.pipeline() as pipeline,
        frontend.subscribe() as mail,
        frontend.awareness() as view,
    ):
        verdicts = [await pipeline.submit(Draft("tell", text, to="frontend")) for text in MANY[:3000]]
        received = [await mail.next(PATIENCE)]
        gateway.kill()
        await lead.set_status(current_goal="Stated during the outage")
        await asyncio.to_thread(gateway.start)
        verdicts += [await pipeline.submit(Draft("tell", text, to="frontend")) for text in MANY[3000:]]

        async with asyncio.timeout(PATIENCE):
            async for message in mail:
                received.append(message)
                if message.text == MANY[-1]:
                    break
            ids = [accepted.id for accepted in await asyncio.gather(*verdicts)]
        assert [(message.id, message.text) for message in received] == list(zip(ids, MANY, strict=True))
        await view.wait_until(lambda: view.status("lead"), PATIENCE)
        assert view.recent("lead")[-1].current_goal == "Stated during the outage"


def test_a_pipeline_whose_verdicts_are_lost_sends_each_message_once(team: Team, wire: Wire) -> None:
    backend, lead = team.client("backend", wire.url), team.client("lead")
    with backend.pipeline() as pipeline:
        wire.loses_answers = True
        verdicts = [pipeline.submit(Draft("report", text)) for text in MANY[:50]]
        eventually(lambda: len(lead.inbox(peek=True).messages) == 50)
        assert not any(verdict.done() for verdict in verdicts)
        verdicts.pop(0).cancel()
        wire.cut()
        pipeline.flush(PATIENCE)
        assert [verdict.result().id for verdict in verdicts] == [one.id for one in lead.inbox().messages[1:]]

        wire.loses_answers = True
        in_doubt = pipeline.submit(Draft("report", "one more"))
        eventually(lambda: len(lead.inbox(peek=True).messages) == 51)
        team.revoke("backend")
        wire.cut()
        with pytest.raises(SidebandError) as failure:
            in_doubt.result(PATIENCE)
        assert failure.value.code == "unknown"
        with pytest.raises(SidebandError) as failure:
            pipeline.submit(Draft("report", "too late"))
        assert failure.value.code == "unauthenticated"
