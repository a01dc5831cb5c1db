"""The examples, run as their own instructions say."""

import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from scripted_model import Json, ScriptedModel, calls
from stack import EXAMPLES, PATIENCE, Team, eventually


def run(example: str, environment: dict[str, str], *arguments: str) -> str:
    command = [sys.executable, EXAMPLES / example, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=3 * PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_four_agents_build_an_api_and_check_it(new_team: Callable[[str], Team], tmp_path: Path) -> None:
    team = new_team(re.sub(r"(?m)^team: .*", "", (EXAMPLES / "api_team.yaml").read_text()))
    names = ["planner", "server-dev", "client-dev", "tester"]
    with ThreadPoolExecutor(len(names)) as threads:
        output, *_ = threads.map(lambda name: run("api_team.py", team.environment(name, TMPDIR=str(tmp_path))), names)

    assert "tester: 2 checks passed" in output
    owner = team.client("owner")
    folder = Path(owner.inbox(wait=PATIENCE).messages[0].payload["folder"])
    assert {file.name for file in folder.glob("*.py")} == {"server.py", "client.py", "check.py"}
    eventually(lambda: [row.presence for row in owner.board()] == ["offline"] * 4)
    assert ["the contract is not published"] in [status.blockers for status in owner.history("client-dev")]


def test_the_langgraph_agent_hears_its_team_mid_task_and_is_heard(team: Team) -> None:
    lead, frontend = team.client("lead"), team.client("frontend")
    frontend.set_status(current_goal="Build the order list")

    def while_the_lead_speaks() -> Json:
        lead.direct("backend", "Use cursors")
        return calls("tell", to="frontend", text="Pages hold 20 orders")

    def while_a_peer_asks() -> Json:
        frontend.tell("backend", "Is the cursor opaque?", ask=True)
        return {"content": "Paging is nearly agreed"}

    turns = [
        while_the_lead_speaks,
        lambda: calls("direct", to="lead", text="Do it yourself"),
        while_a_peer_asks,
        lambda: {"content": "Paging uses opaque cursors"},
    ]
    with closing(ScriptedModel(*turns)) as model:
        variables = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none", "OPENAI_MODEL": "scripted"}
        output = run("langgraph_agent.py", team.environment("backend", **variables), "Agree on paging")

    assert output == "Paging uses opaque cursors\n"
    first = model.requests[0]
    assert "Builds the API" in first["messages"][0]["content"]
    assert "Build the order list" in first["messages"][0]["content"]
    assert "tell" in [tool["function"]["name"] for tool in first["tools"]]
    _, directed, refused, asked = [request["messages"][-1]["content"] for request in model.requests]
    assert "[upstream " in directed and "> Use cursors" in directed
    assert "report" in refused
    assert "[peer " in asked and "> Is the cursor opaque?" in asked

    assert frontend.inbox().messages[0].text == "Pages hold 20 orders"
    eventually(lambda: lead.history("backend")[-1].presence == "offline")
    history = lead.history("backend")
    assert any(status.current_action.startswith("tell ") for status in history)
    assert (history[-1].current_goal, history[-1].key_findings) == ("Agree on paging", ["Paging uses opaque cursors"])
