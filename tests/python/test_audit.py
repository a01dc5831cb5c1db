"""The audit trail."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

from sideband import AsyncClient, LogLine, SidebandError
from stack import PATIENCE, Gateway, Team, eventually, refused
from wire import Wire


def test_the_log_is_filtered_and_why_gives_the_causes(team: Team) -> None:
    lead, backend, frontend = map(team.client, ["lead", "backend", "frontend"])
    order = lead.direct("backend", "Add paging", ask=True).id
    answer = backend.reply(order, "Done", payload={"rows": "页" * 100_000}).id
    aside = backend.tell("frontend", "Pages hold 20").id
    frontend.see(aside)

    def messages(**filters: object) -> list[int]:
        return [line.id for line in backend.log(**filters) if line.event == "message"]

    assert messages() == [order, answer, aside]
    assert messages(agent="lead") == [order, answer]
    assert messages(kind="peer") == messages(after=answer) == messages(id=aside) == [aside]
    [line] = [line for line in frontend.log() if line.event == "message"]
    assert (line.sender, line.to, line.text, line.message.verb) == ("backend", ["frontend"], "Pages hold 20", "tell")

    first, second = [line for line in backend.why(answer) if line.event == "message"]
    assert (first.id, second.cause, second.message.payload) == (order, order, {"rows": "页" * 100_000})
    assert frontend.why(answer) == []
    with refused("not_found"):
        list(backend.log(agent="nobody"))


async def test_following_outlasts_its_gateway_and_gives_each_line_once(team: Team, gateway: Gateway) -> None:
    async with team.async_client("backend") as backend, team.async_client("lead", gateway.url) as lead:
        await backend.report("before")
        async with aclosing(lead.log(kind="downstream", follow=True)) as lines, asyncio.timeout(PATIENCE):
            assert (await anext(lines)).text == "before"
            gateway.kill()
            with refused("unavailable"):
                async with AsyncClient(gateway.url, "none") as too_late:
                    await anext(too_late.log(follow=True))
            await backend.report("meanwhile")
            following = asyncio.ensure_future(anext(lines))
            await asyncio.to_thread(gateway.start)
            assert (await following).text == "meanwhile"
            await backend.report("after")
            assert (await anext(lines)).text == "after"


async def test_a_break_within_an_entry_loses_and_repeats_none_of_its_lines() -> None:
    lines = [LogLine(id, 0, "task", None, [], None, str(n), None, None) for n, id in enumerate([4, 5, 5, 5, 6])]
    breaks = iter([2, 1, 2])

    async def read(query: dict[str, int]) -> AsyncIterator[list[LogLine]]:
        count = next(breaks, None)
        yield [line for line in lines if line.id > query["after"]][:count]
        if count:
            raise SidebandError("unknown", "it broke")

    async with AsyncClient("http://unused.invalid", "none") as client:
        client._read_log = read
        assert [line async for line in client.log(follow=True)] == lines


def test_following_ends_with_its_loop_its_client_or_its_token(team: Team, wire: Wire) -> None:
    lead, backend = team.client("lead", wire.url), team.client("backend")
    lead.see(backend.report("The API is up").id)
    for _ in lead.log(follow=True):
        break
    eventually(lambda: not wire.open)

    with ThreadPoolExecutor() as thread:
        closed, revoked = lead.log(kind="downstream", follow=True), backend.log(kind="downstream", follow=True)
        assert next(closed) == next(revoked)
        rest = thread.submit(list, closed)
        lead.me()
        lead.close()
        assert rest.result(PATIENCE) == []
    team.revoke("backend")
    with refused("unauthenticated"):
        next(revoked)
