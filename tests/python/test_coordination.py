"""Claims, tasks, capabilities, alerts, pauses and waits."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pytest

from sideband import AlertMark, Capability, Client, Draft, Wait
from stack import PATIENCE, Team, eventually, refused
from wire import Wire

OWNED = """
humans: [{name: owner}]
agents:
  - {name: lead, role: Plans the work, supervisor: owner, owners: [owner], channels: [api]}
  - {name: backend, role: Builds the API, supervisor: lead, owners: [owner], channels: [api]}
  - {name: frontend, role: Builds the pages, supervisor: lead, owners: [owner]}
channels: [{name: api, subscribes: [lead]}]
budgets: [{name: daily, unit: usd, limit: 1}]
"""


@pytest.fixture
def team(new_team: Callable[[str], Team]) -> Team:
    return new_team(OWNED)


async def test_a_claim_is_refused_queued_for_and_handed_over(team: Team) -> None:
    backend = team.client("backend")
    async with team.async_client("frontend") as frontend:

        async def edit(wait: float) -> list[str]:
            async with frontend.claiming("src/a.py", wait=wait):
                return [claim.holder for claim in await frontend.claims()]

        async def queued() -> asyncio.Task[list[str]]:
            editing = asyncio.create_task(edit(PATIENCE))
            await asyncio.to_thread(eventually, lambda: len(backend.claims()) == 2 and backend.waits())
            return editing

        with backend.claiming("src/", reason="Paging", seconds=600) as hold:
            for wait in (0, 0.05):
                with refused("conflict", "backend holds.*Paging"):
                    await edit(wait)
            assert "Paging" in (await frontend.hear("before_tool", edits="src/a.py")).refusal
            (abandoned := await queued()).cancel()
            await asyncio.wait([abandoned])
            assert [(claim.id, claim.seconds) for claim in await frontend.claims()] == [(hold.id, 600)]
            editing = await queued()
            hold.branch, hold.commit = "paging", "abc1234"
        assert await editing == ["frontend"]

        [behind] = await frontend.handovers("src/a.py")
        heard = await frontend.hear("before_tool", edits=["src/a.py"])
        assert (behind.commit, heard.behind, heard.refusal) == ("abc1234", [behind], None)

    with pytest.raises(ZeroDivisionError), backend.claiming("docs"):
        raise ZeroDivisionError
    backend.claim(["db:staging", "db:test"], shared=True)
    with refused("invalid", "nothing is named"):
        backend.release([])
    backend.release("db:test")
    assert [(claim.paths, claim.shared) for claim in backend.claims()] == [(["db:staging"], True)]
    backend.release()
    assert backend.claims() == []


def test_tasks_go_through_every_step(team: Team) -> None:
    owner, lead, backend = map(team.client, ["owner", "lead", "backend"])
    first = lead.add_task("Add paging", input={"size": 20}, key="paging").id
    assert lead.add_task("Add paging", key="paging").id == first
    second = lead.add_task("Document it", after=[first]).id
    lead.set_task(second, assignee="backend", priority=3)

    taken = backend.take_task()
    assert taken.id == first and backend.seen == taken.seq > second
    backend.drop_task(first, "Not now")
    task = backend.task_by_id(first)
    assert (task.state, task.dropped_by, task.input) == ("ready", ["backend"], {"size": 20})
    backend.take_task(first)
    backend.finish_task(first)
    lead.reject_task(first, "It has no tests")
    assert lead.task_by_id(first).note == "It has no tests"
    backend.finish_task(first, "Tested", output=[1], confidence=0.9)
    assert lead.wait(first, PATIENCE).settlement == "fulfilled"
    assert {message.task for message in lead.inbox().messages} == {first}
    lead.accept_task(first)
    eventually(lambda: [(task.id, task.state, task.priority) for task in lead.tasks()] == [(second, "assigned", 3)])
    lead.cancel_task(second)

    approved, denied = (lead.add_task(goal, gate=True).id for goal in ["Deploy", "Drop the table"])
    with refused("forbidden", "human"):
        lead.approve_task(approved)
    owner.approve_task(approved)
    owner.deny_task(denied, "Never")
    assert [lead.wait(id, PATIENCE).settlement for id in (approved, denied)] == ["fulfilled", "ended"]
    tasks = {task.id: task for task in lead.tasks(all=True)}
    assert (tasks[first].output, tasks[first].confidence, tasks[second].state) == ([1], 0.9, "cancelled")
    assert tasks[approved].approved_by == "owner"


def test_capabilities_are_announced_on_connecting_and_draw_tasks(team: Team) -> None:
    lead, url, token = team.client("lead"), team.stack.url, team.token("backend")
    migrate = Capability("migrate", "Changes the schema", input_schema={"required": ["table"]}, cost=2)
    with refused("invalid", "cost"):
        Client(url, token, capabilities=[Capability("migrate", cost=-1)])
    with Client(url, token, capabilities=["lint"]) as backend, backend.awareness(capabilities=[migrate]):
        assert {offer.name for offer in backend.capabilities()} == {"lint", "migrate"}
        backend.announce("test")
        backend.withdraw("lint", "test")
        [offer] = backend.capabilities()
        assert (offer.agent, offer.name, offer.cost) == ("backend", "migrate", 2)
        with refused("invalid", "table"):
            lead.add_task("Add a column", capability="migrate", input={})
        task = lead.add_task("Add a column", capability="migrate", input={"table": "orders"}).id
        eventually(lambda: lead.task_by_id(task).assignee == "backend")


def test_alerts_are_counted_escalated_resolved_and_silenced(team: Team) -> None:
    owner, lead, backend = map(team.client, ["owner", "lead", "backend"])
    alert = backend.alert("The build is red", alert_key="ci:main").id
    with backend.pipeline() as pipeline:
        again = pipeline.submit(Draft("alert", "Still red", alert_key="ci:main"))
    assert again.result().id == alert < again.result().seq == backend.seen
    lead.see(backend.seen)
    assert [message.alert for message in lead.inbox().messages] == [AlertMark(alert, 2, resolved=False)]
    lead.escalate(alert)
    assert [(one.id, one.severity, "owner" in one.to) for one in lead.alerts()] == [(alert, "critical", True)]
    lead.resolve(alert)
    assert lead.alerts() == [] and lead.alerts(all=True)[0].resolved

    lead.silence("disk:*", 600)
    backend.alert("The disk is filling", alert_key="disk:data")
    assert [one.withheld for one in backend.alerts()] == [["lead"]]
    backend.spend(1.5, "usd")
    eventually(lambda: "budget:daily" in [one.key for one in owner.alerts()])


def test_a_paused_agent_is_refused_its_tools(team: Team) -> None:
    owner, backend = team.client("owner"), team.client("backend")
    backend.see(owner.pause("backend", reason="Wrong branch").id)
    assert "Wrong branch" in backend.hear("before_tool").refusal
    assert {row.agent: row.paused_by for row in owner.board() if row.paused_by} == {"backend": "owner"}
    backend.see(owner.resume().id)
    assert backend.hear("before_tool").refusal is None


def test_a_long_text_goes_in_parts_and_the_wait_for_its_answer_outlasts_a_cut(team: Team, wire: Wire) -> None:
    lead, backend = team.client("lead"), team.client("backend", wire.url)
    log = "a line of the log\n" * 200 + "€" * 1500
    asked = backend.post("api", "It failed", to="lead", long_text=log, ask=True, within=600, key="k" * 128).id
    assert backend.post("api", "It failed", long_text=log, key="k" * 128).id == asked
    lead.see(backend.seen)
    *parts, summary = sorted(lead.inbox().messages, key=lambda message: message.sequence)
    assert "".join(part.text for part in parts) == log and parts[0].text.endswith("log\n")
    assert [(part.part.number, part.part.total, part.expects) for part in parts] == [
        (n, 3, "nothing") for n in (1, 2, 3)
    ]
    assert (summary.id, summary.sequence, summary.part.number, summary.within) == (asked, 4, None, 600)
    with backend.pipeline() as pipeline, refused("invalid", "in_parts"):
        pipeline.submit(Draft("report", "It failed", long_text=log))

    assert backend.wait(asked, 0).settlement == "open" and backend.receipts(asked)[0].missing
    with ThreadPoolExecutor() as thread:
        waiting = thread.submit(backend.wait, asked, PATIENCE)
        eventually(lambda: lead.waits() == [Wait("backend", "lead", "reply", asked)])
        wire.cut()
        lead.reply(asked, "Run it again")
        assert waiting.result().settlement == "fulfilled"
    assert not backend.receipts(asked)[0].missing
