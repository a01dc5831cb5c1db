"""What really leaves the host. The gateway masks again, so these tests read the wire."""

import pytest

from sideband import Finish, Prompt, SidebandError, StatusUpdate, Step, Todo, TodoList, ToolCall, ToolResult
from stack import Team
from wire import Wire

RANDOM = "Zq81hT0pLm4vXw92KcRb7NsYe5UaJd36GfOi"
AROUND_A_PASSWORD = [
    "export DB_PASSWORD={}",
    '{"api_key": "a b {}"}',
    "deploy --auth-token {} --now",
    "the password is {}, I think",
    "数据库密码是{}，别外传",
    "curl -u admin:{} localhost",
    "psql postgres://app:{}@db/shop",
]
KEYS = [
    f"ghp_{RANDOM}",
    f"AIza{RANDOM[:35]}",
    "AKIA" + "Q7LM4VXW2KCRB5NS",
    f"ey{RANDOM}.ey{RANDOM}.{RANDOM}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}",
]


def test_no_way_of_publishing_lets_a_credential_out(team: Team, wire: Wire) -> None:
    backend, secret = team.client("backend", wire.url), f"use ghp_{RANDOM}"
    with pytest.raises(KeyError), backend.task(secret):
        raise KeyError(secret)
    backend.publish(*(Prompt(around.replace("{}", "hunter2!")) for around in AROUND_A_PASSWORD))
    backend.publish(*(Prompt(f"(用 {key}）") for key in KEYS))
    backend.hear("busy", ToolResult(secret, call=ToolCall("shell", secret)), TodoList([Todo(secret)]))
    backend.call_tool("status", {"finding": secret})
    backend.call_tool("more", {"tool": "status", "arguments": {"progress": secret}})
    backend.publish(ToolResult(f"{'x' * 3985} ghp_{RANDOM} {'长' * 100_000}"), Prompt("长" * 2000 + "\ud800"))
    status = backend.set_status(current_goal="Add password reset; max_tokens: 500", blockers=[secret])

    sent = wire.sent.decode()
    assert not [part for part in ["hunter2", RANDOM[:8], "Q7LM4VXW"] if part in sent]
    assert sent.count("use [masked]") == 8
    assert 'x [masked]…"' in sent and f'"{"长" * 1333}…"' in sent
    assert (status.current_goal, status.blockers) == ("Add password reset; max_tokens: 500", ["use [masked]"])


async def test_every_rule_of_the_gateway_compiles_here(team: Team) -> None:
    async with team.async_client("backend") as backend:
        rules = (await backend._publisher.masker()).rules
    assert len([rule.compiled for rule in rules]) > 200


def test_without_the_rules_no_activity_is_sent(team: Team, wire: Wire) -> None:
    backend = team.client("backend", wire.url)
    wire.breaks_on = b"/v1/masking"
    backend.broadcast(Prompt("private words"))
    with pytest.raises(SidebandError):
        backend.publish(Prompt("private words"))
    with pytest.raises(SidebandError):
        backend.call_tool("status", {"goal": "private words"})

    wire.breaks_on = None
    assert backend.publish(Prompt("Add paging")).current_goal == "Add paging"
    assert b"private words" not in wire.sent


def test_with_a_summary_function_only_its_words_are_sent(team: Team, wire: Wire) -> None:
    def summarize(steps: list[Step]) -> StatusUpdate | None:
        calls = sum(isinstance(step, ToolCall) for step in steps)
        return StatusUpdate(progress=f"{calls} calls with ghp_{RANDOM}") if calls else None

    backend = team.client("backend", wire.url, summarize)
    status = backend.publish(Prompt("private goal"), ToolCall("read", "private.py"), ToolCall("read", "private.md"))
    assert (status.progress, status.current_goal, status.presence) == ("2 calls with [masked]", "", "working")
    assert backend.publish(Finish("private result")).presence == "idle"
    assert b"private" not in wire.sent and RANDOM.encode() not in wire.sent
