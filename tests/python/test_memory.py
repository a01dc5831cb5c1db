"""The team's memory."""

from sideband import Provenance, Unit
from stack import Team, eventually, refused


def test_what_one_remembers_another_recalls(team: Team) -> None:
    backend, frontend = team.client("backend"), team.client("frontend")
    id = backend.remember("The orders database listens on port 5433", tags=["infra"], question="Which port?")
    more_than_one_request = [Unit(f"note {number}") for number in range(257)]
    assert len(set(backend.remember_all(more_than_one_request))) == 257
    assert len(set(backend.remember_all(Unit(f"dump {n}", payload="x" * 50_000) for n in range(3)))) == 3

    [hit] = frontend.recall("where is the orders database?", limit=1)
    assert (hit.id, hit.source, hit.tags, hit.question) == (id, "backend", ["infra"], "Which port?")


async def test_a_unit_keeps_every_field_and_is_governed(team: Team) -> None:
    async with team.async_client("backend") as backend, team.async_client("frontend") as frontend:
        old = await backend.remember("Pages hold 10 orders", visible_to="frontend")
        fields = {
            "tags": ["api"],
            "question": "How large is a page?",
            "input": {"route": "orders"},
            "payload": [20, "页"],
            "summary": "Page size",
            "topic": "paging",
            "visible_to": ["frontend"],
        }
        new = await backend.remember("It holds 20", expires_seconds=600, supersedes=[old], based_on="api.md", **fields)
        unit = await frontend.unit(new)
        assert {name: getattr(unit, name) for name in fields} == fields
        assert unit.provenance == Provenance("written", None, ["api.md"], [old], None)
        assert (unit.expires_at - unit.at, unit.trust) == (600_000, 0.5)
        assert (await backend.unit(old)).provenance.superseded_by == new

        private = await backend.remember("My own note", visible_to=[])
        with refused("not_found"):
            await frontend.unit(private)
        assert (await frontend.rate(new, True)).trust > 0.5 > (await frontend.rate(new, False)).trust
        with refused("forbidden"):
            await frontend.forget(new)
        assert (await backend.forget(new)).id == new
        with refused("not_found"):
            await backend.unit(new)


def test_recall_by_mode_filter_and_handle(team: Team) -> None:
    backend, frontend = team.client("backend"), team.client("frontend")
    money = backend.remember("Prices are stored as whole cents", tags=["billing", "db"], topic="schema")
    colour = frontend.remember("Buttons are teal", tags="design")

    def found(query: str = "", **options: object) -> list[int]:
        return [hit.id for hit in frontend.recall(query, **options)]

    assert found() == [colour, money]
    assert found("teal", mode="keyword") == found("design", mode="tag") == found(source="frontend") == [colour]
    assert found("currency amounts", mode="meaning", limit=1) == found(tags="db") == found(topic="schema") == [money]
    at = frontend.unit(colour).at
    assert (found(since=at), found(until=at)) == ([colour], [money])

    handle = backend.encode("how do we represent money?")
    with refused("not_found"):
        found(handle=handle)
    frontend.see(backend.tell("frontend", "Look this up", payload=handle).id)
    assert found(handle=frontend.inbox().messages[0].payload, limit=1) == [money]


def test_only_the_same_question_is_answered_again(team: Team) -> None:
    backend, frontend = team.client("backend"), team.client("frontend")
    id = backend.remember("Run `keys rotate`", question="How do I rotate the key?", input={"env": "staging"})

    reused = frontend.reuse("please, how do I rotate the key", input={"env": "staging"})
    assert reused and (reused.answer, reused.unit.id) == ("Run `keys rotate`", id)
    assert not frontend.reuse("How do I rotate the key?", input={"env": "staging"}, topic="other")
    missed = frontend.reuse("How do I rotate the key?", input={"env": "production"})
    assert not missed and missed.answer is None
    assert missed.evidence[0].id == id and missed.evidence[0].not_an_answer


def test_a_task_is_done_from_memory(team: Team) -> None:
    lead, backend = team.client("lead"), team.client("backend")
    first = lead.add_task("Count the orders", assignee="backend").id
    backend.take_task(first)
    backend.finish_task(first, "There are 7", output={"orders": 7})
    lead.accept_task(first)
    eventually(lambda: lead.reuse("Count the orders"))

    again = lead.task_by_id(lead.add_task("Count the orders", assignee="backend", reuse=True).id)
    assert (again.state, again.output) == ("done", {"orders": 7})
    assert lead.task_by_id(lead.add_task("Count the orders", assignee="backend").id).state == "assigned"
