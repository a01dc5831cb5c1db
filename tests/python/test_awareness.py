"""Publishing activity, tasks, and the local view."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import Callable

import pytest

from sideband import (
    AsyncClient,
    Client,
    Observation,
    Permission,
    SidebandError,
    TeamView,
    Thought,
    Todo,
    TodoChange,
    TodoList,
    ToolCall,
    ToolResult,
)
from stack import PATIENCE, TEAM, Team, eventually, free_port


def presence(view: TeamView, member: str) -> str:
    status = view.status(member)
    return status.presence if status else "unheard of"


def test_the_view_follows_statuses_presence_and_notices(new_team: Callable[[str], Team]) -> None:
    team = new_team(TEAM + "limits: {unread_seconds: 1}")
    lead, backend = team.client("lead"), team.client("backend")
    first = backend.set_status(current_goal="Add paging")
    with lead.awareness() as view:
        assert view.status("Backend") == first

        with backend.awareness():
            lead.direct("backend", "Read your mail", ask=True)
            backend.publish(
                Thought("I will start with the query"),
                TodoList([Todo("query", id="1"), Todo("route", id="2")]),
                TodoChange("1", state="completed"),
                ToolCall("write", "orders.py", "edit"),
                ToolResult("written"),
                Permission("drop the table"),
            )
            last = backend.set_status(blockers=["no database", "no schema"], confidence=0.25)
            while view.recent("backend")[-1].version < last.version:
                view.changed(PATIENCE)

            observation = view.observation()
            assert observation.members == ["backend", "frontend", "lead", "owner"]
            rows = [dict(zip(Observation.FEATURES, row, strict=True)) for row in observation.rows]
            assert [{feature: value for feature, value in row.items() if value} for row in rows[:2]] == [
                dict(blocked=1, completion=0.5, confidence=0.25, blockers=2, resources_held=1, resources_awaited=1),
                dict(offline=1),
            ]
            view.wait_until(view.notices, PATIENCE)
            assert (view.notices()[0].about, view.notices()[0].trouble) == ("backend", "unread")
        view.wait_until(lambda: presence(view, "backend") == "offline", PATIENCE)

        assert view.recent("backend")[0] == first == lead.history("backend", before=first.version + 1)[-1]
        assert next(row for row in lead.board() if row.agent == "backend").awaited_by == ["lead"]
        with pytest.raises(RuntimeError, match="its own callbacks"):
            view.wait_until(lead.board)
    with pytest.raises(SidebandError) as conflict:
        backend.set_status(progress="stale", if_version=first.version)
    assert conflict.value.code == "conflict"


async def test_tasks_broadcast_their_start_finish_and_error(team: Team) -> None:
    async with team.async_client("lead") as lead, lead.awareness() as view, team.async_client("backend") as backend:

        @backend.task("Add numbers")
        def add(left: int, right: int) -> int:
            return left + right

        @backend.task("Migrate the table")
        async def migrate() -> None:
            await view.wait_until(lambda: view.recent("backend")[-1].current_goal == "Migrate the table", PATIENCE)
            raise ValueError("no such column")

        async with backend.task("Ship paging") as task:
            assert await asyncio.to_thread(add, 1, right=2) == 3
            # What is published directly comes after what was broadcast before it.
            status = await backend.publish(Thought("Now for the route"))
            assert (status.current_goal, status.presence) == ("Ship paging", "working")
            task.summary = "Paging is shipped"
        await view.wait_until(lambda: any(status.key_findings for status in view.statuses()), PATIENCE)
        assert (presence(view, "backend"), view.recent("backend")[-1].key_findings) == ("idle", ["Paging is shipped"])

        with pytest.raises(ValueError, match="no such column"):
            await migrate()
        await view.wait_until(lambda: presence(view, "backend") == "blocked", PATIENCE)
        assert view.recent("backend")[-1].blockers == ["failed: ValueError: no such column"]
        assert "Add numbers" in [status.current_goal for status in await lead.history("backend")]


def test_a_script_that_never_closes_its_client_still_says_that_it_finished(team: Team) -> None:
    script = "import sideband\nwith sideband.Client.from_env().task('Count') as task: task.summary = 'There are 3'"
    run = subprocess.run([sys.executable, "-c", script], env=team.environment("backend"), capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")
    lead = team.client("lead")
    eventually(lambda: ["There are 3"] in [row.key_findings for row in lead.board()])


def test_work_goes_on_with_no_gateway_and_that_is_said_once(caplog: pytest.LogCaptureFixture) -> None:
    with Client(f"http://127.0.0.1:{free_port()}", "token") as client:
        double = client.task("Double a number")(lambda number: number * 2)
        assert double(1) == 2
        eventually(lambda: caplog.records)
        with pytest.raises(TypeError):
            double(None)
    assert double(2) == 4
    assert [record.name for record in caplog.records] == ["sideband"]


async def test_a_task_does_not_wait_for_a_gateway_that_hangs() -> None:
    with socket.create_server(("127.0.0.1", 0)) as silent:
        async with AsyncClient(f"http://127.0.0.1:{silent.getsockname()[1]}", "token") as client:

            @client.task("Answer")
            async def answer() -> int:
                return 42

            # One step of the coroutine is all of it, so it never waited.
            with pytest.raises(StopIteration, match="42"):
                answer().send(None)
            silent.close()
