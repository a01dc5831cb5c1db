"""The reference team as its manual runs it, with a scripted model."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from reference_team.experiment.stage import TEAM

from scripted_model import ScriptedModel
from stack import EXAMPLES, PATIENCE, Team, eventually

COMMAND = [sys.executable, "-m", "reference_team"]
BUS = "The blue bus has 46 seats, and leaves from the station."
TRAM = "The tram has 120 seats."


@dataclass
class Running:
    team: Team
    model: ScriptedModel

    def ask(self, question: str, *answers: str) -> subprocess.CompletedProcess[str]:
        self.model.requests.clear()
        self.model.turns = (lambda answer=answer: {"content": answer} for answer in answers)
        variables = self.team.environment("owner")
        done = subprocess.run([*COMMAND, "ask", question], cwd=EXAMPLES, env=variables, capture_output=True, text=True)
        assert len(self.model.requests) == len(answers), done.stderr
        return done

    def prompts(self) -> list[str]:
        return [request["messages"][-1]["content"] for request in self.model.requests]


@pytest.fixture
def running(new_team: Callable[[str], Team], tmp_path: Path) -> Iterator[Running]:
    team, library = new_team(TEAM), tmp_path / "library.txt"
    library.write_text(f"{BUS}\n\n{TRAM}\n\nBread is baked at dawn.\n")
    with closing(ScriptedModel()) as model, ExitStack() as processes:
        for role, *files in [["planner"], ["retriever", library], ["executor"], ["writer"]]:
            variables = team.environment(role, OPENAI_BASE_URL=model.url)
            process = processes.enter_context(subprocess.Popen([*COMMAND, role, *files], cwd=EXAMPLES, env=variables))
            processes.callback(process.kill)
        owner = team.client("owner")
        eventually(lambda: len(owner.capabilities()) == 4)
        yield Running(team, model)


def test_passages_travel_by_reference_and_an_answer_is_reused(running: Running) -> None:
    question = "How many seats do 7 blue buses have?"
    assert running.ask(question, "7 * seats", "```python\nprint(7 * 46)\n```").stdout == "322\n"
    assert running.prompts()[-1] == f"{BUS}\n\n{question}"
    tasks = running.team.client("planner").tasks(all=True)
    assert {task.capability: task.assignee for task in tasks} == {
        "answer": "planner",
        "retrieve": "retriever",
        "calculate": "executor",
    }
    assert "46 seats" not in repr(tasks)

    owner = running.team.client("owner")
    eventually(lambda: owner.reuse(question, topic="answer"))
    again = running.ask("Please, how many seats do 7 blue buses have?")
    assert again.stdout == "322\n" and "From memory" in again.stderr
    near = running.ask("How many seats do 8 blue buses have?", "7 * seats", "print('\\x1b[2J', 8 * 46)")
    assert near.stdout == "\\x1b[2J 368\n"


def test_a_reader_fetches_more_only_after_failing_and_a_failure_is_not_remembered(running: Running) -> None:
    question = "How many seats does the blue bus have?"
    failed = running.ask(question, "seats", "99 seats", "98 seats")
    assert failed.returncode == 1 and "not borne out" in failed.stderr
    assert [TRAM in prompt for prompt in running.prompts()[1:]] == [False, True]

    crashed = running.ask(question, "seats + 1", "print(seats)", "import os; os.fork()")
    assert "calculate failed: PermissionError" in crashed.stderr
    assert running.ask(question, "seats", "46 seats").stdout == "46 seats\n"
    assert "nothing on it" in running.ask("Who won the chess olympiad?", "seats").stderr


def test_a_rejected_task_is_done_again_with_its_goal_and_input(running: Running) -> None:
    planner, question = running.team.client("planner"), "How many seats has the tram?"
    running.model.turns = (lambda answer=answer: {"content": answer} for answer in ["Many", "120"])
    id = planner.add_task(question, capability="write", input={"best": [TRAM], "rest": []}).id
    planner.wait(id, PATIENCE)
    planner.reject_task(id, "Give a number")
    planner.wait(id, PATIENCE)
    assert planner.task_by_id(id).note == "120" and running.prompts() == [f"{TRAM}\n\n{question}"] * 2


def test_the_executor_does_not_start_without_a_sandbox(new_team: Callable[[str], Team], tmp_path: Path) -> None:
    team = new_team(TEAM)
    variables = team.environment("executor", PATH=str(tmp_path))
    done = subprocess.run(
        [*COMMAND, "executor"], cwd=EXAMPLES, env=variables, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 1 and "needs bubblewrap" in done.stderr
    assert team.client("owner").capabilities() == []
