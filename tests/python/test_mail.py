"""The verbs, the inbox, and what else a member asks of the gateway."""

import pytest

from sideband import Client, SidebandError
from stack import PATIENCE, Team


def test_each_verb_arrives_on_its_own_channel(team: Team) -> None:
    owner, lead, backend, frontend = map(team.client, ["owner", "lead", "backend", "frontend"])
    lead.post("api", "Paging is agreed", event_type="decision", to="backend", payload={"size": [20, "页"]})
    frontend.tell("Backend", "Which field?")
    frontend.alert("The disk is full", severity="critical", alert_key="disk", to=["backend"])
    order = lead.direct("backend", "Add paging", ask=True)
    backend.see(owner.pair("backend", "Use cursors", ack=True).id)

    mail = backend.inbox().messages
    assert [(message.kind, message.sender, message.expects) for message in mail] == [
        ("lateral", "owner", "ack"),
        ("alert", "frontend", "ack"),
        ("upstream", "lead", "reply"),
        ("peer", "frontend", "nothing"),
        ("channel", "lead", "nothing"),
    ]
    assert (mail[1].severity, mail[1].alert_key) == ("critical", "disk")
    assert (mail[4].event_type, mail[4].target_agents, mail[4].payload) == (
        "decision",
        ["backend"],
        {"size": [20, "页"]},
    )

    def stage(sender: Client, id: int) -> str:
        sender.see(backend.seen)
        return sender.receipts(id)[0].stage

    assert stage(lead, order.id) == "stored"
    backend.mark_shown(message.id for message in mail)
    assert stage(lead, order.id) == "shown"
    assert backend.inbox(peek=True).messages == []
    backend.ack(mail[0].id)
    assert stage(owner, mail[0].id) == "acknowledged"
    backend.reply(order.id, "Done")
    assert stage(lead, order.id) == "answered"
    backend.consult("May I drop the old route?")
    assert owner.inbox(wait=PATIENCE, kind="lateral").messages[0].text == "May I drop the old route?"


async def test_keys_versions_and_refusals(team: Team) -> None:
    async with team.async_client("lead") as lead, team.async_client("backend") as backend:
        first = await backend.report("The API is up", key="up")
        assert (await backend.report("The API is up", key="up")).id == first.id
        inbox = await lead.inbox(wait=PATIENCE, budget=500)
        assert [message.id for message in inbox.messages] == [first.id]
        assert inbox.text and "> The API is up" in inbox.text

        status = await backend.set_status(current_goal="Add paging")
        with pytest.raises(SidebandError) as conflict:
            await lead.direct("backend", "Stop", if_version=status.version + 100)
        assert conflict.value.code == "conflict"
        assert (await lead.direct("backend", "Go on", if_version=status.version)).id > first.id

        with pytest.raises(SidebandError, match="report") as refusal:
            await backend.direct("lead", "Do my work")
        assert refusal.value.code == "forbidden"
        with pytest.raises(SidebandError, match="max-command-bytes") as refusal:
            await backend.report("Too much", payload="x" * (9 << 20))
        assert refusal.value.code == "too_large"
        with pytest.raises(SidebandError) as refusal:
            await lead.history("../board?")
        assert refusal.value.code == "not_found"


def test_a_model_is_given_framed_text_and_tools(team: Team) -> None:
    backend, frontend = team.client("backend"), team.client("frontend")
    frontend.watch("backend")
    assert frontend.watches()["backend"] == "milestone"
    backend.set_status(current_goal="Add paging", blockers=["no database"])
    assert "Builds the pages" in frontend.brief()
    assert "no database" in frontend.team_block(300)

    assert next(tool for tool in backend.tools() if tool.name == "tell").input_schema["required"] == ["to", "text"]
    backend.call_tool("tell", {"to": "frontend", "text": "Pages hold 20"})
    heard = frontend.hear()
    assert "> Pages hold 20" in heard.text and "no database" in heard.text and heard.wakes
    frontend.mark_shown(heard.ids)
    assert frontend.inbox(peek=True).messages == []

    frontend.watch("backend", None)
    assert "backend" not in frontend.watches()


def test_a_model_reaches_long_bodies_and_rare_tools(team: Team) -> None:
    backend, frontend = team.client("backend"), team.client("frontend")
    frontend.see(backend.tell("frontend", "a line of the log\n" * 100 + "the cause").id)
    reference = frontend.inbox(peek=True).messages[0].reference
    heard = frontend.hear().text
    assert f"get {reference}" in heard and "the cause" not in heard
    assert "the cause" in frontend.call_tool("get", {"ref": reference}).text

    names = {tool.name for tool in backend.tools()}
    assert {"reuse", "get", "more"} <= names and "offer" not in names
    assert "input_schema" in backend.call_tool("more", {"tool": "offer"}).text
    backend.call_tool("more", {"tool": "offer", "arguments": {"name": "migrate"}})
    assert [offer.name for offer in backend.capabilities()] == ["migrate"]


def test_a_spawned_worker_reports_and_is_retired(team: Team) -> None:
    lead = team.client("lead")
    spawned = lead.spawn("helper", "Writes the docs")
    assert spawned.token not in repr(spawned)
    with Client(lead.url, spawned.token) as helper, helper.subscribe() as mail, lead.awareness() as view:
        helper.report("The docs are written")
        assert lead.inbox(wait=PATIENCE).messages[0].sender == "helper"
        assert "helper" in view.members()

        lead.retire("helper")
        view.wait_until(lambda: "helper" not in view.members(), PATIENCE)
        with pytest.raises(SidebandError) as refusal:
            mail.next(PATIENCE)
        assert refusal.value.code == "unauthenticated"
