"""The short experiment, on a real model, and the measures that it rests on."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from reference_team.dispatch import Done, Order, Result, delegate, serve
from reference_team.experiment import figures, recordings, report, targets, tasks
from reference_team.experiment.meter import Ledger, MeteredClient
from reference_team.mailbox import Mailbox

from sideband import Capability
from stack import EXAMPLES, PATIENCE, Stack, Team


def test_the_short_experiment_measures_every_mode(stack: Stack, tmp_path: Path) -> None:
    page = {"role": "WebSurfer", "content": "A page of many words. " * 200}
    order = {"role": "Orchestrator (-> WebSurfer)", "content": "Read it"}
    thought = {"role": "Orchestrator (thought)", "content": "Again?"}
    (tmp_path / "run.json").write_text(json.dumps({"history": [order, page, thought, order, page]}))
    out = tmp_path / "out" / "experiment.json"
    options = ["--short", "--stack", stack.folder, "--recordings", tmp_path, "--out", out]
    # Other tests run beside this one, and the threads of BLAS spin while they wait for each other.
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "reference_team.experiment", *options]
    done = subprocess.run(command, cwd=EXAMPLES, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    results = json.loads(out.read_text())
    modes = {
        name: {key: it.get("mean") for key, it in mode.items() if key != "false_hits"}
        for name, mode in results["modes"].items()
    }
    assert len(results["outcomes"]) == 6 * 9
    assert results["false_hits"] == 0 and results["correct_text"] > 0 and results["correct_structured"] > 0
    for cost in ("wire_tokens", "prompt_tokens"):
        assert results[f"{cost}_saved"] == 1 - modes["structured"][cost] / modes["text"][cost]
        assert results[f"{cost}_saved_against_lean"] == 1 - modes["structured"][cost] / modes["lean"][cost]
    assert results["prompt_tokens_saved"] > 0 and 0 < results["warm_task_ms"] < results["modes"]["text"]["ms"]["p50"]
    assert (
        modes["text"]["fetched_tokens"] == 0 and modes["protocol"]["fetched_tokens"] < modes["state"]["fetched_tokens"]
    )
    assert modes["text"]["router_tokens"] == 0 < modes["warm"]["router_tokens"] < modes["state"]["router_tokens"]
    # Three hand-offs, each a request and a reply, or else an order, a report and an acceptance.
    for mode, messages in {"lean": 6, "state": 9}.items():
        counts = {one["costs"]["delivered"] for one in results["outcomes"] if one["mode"] == mode and one["correct"]}
        assert counts == {messages}
    assert modes["state"]["wire_tokens"] < modes["protocol"]["wire_tokens"]
    assert modes["state"]["hit_rate"] == 0 < modes["structured"]["hit_rate"] < modes["warm"]["hit_rate"]
    assert all(mode["socket_bytes"] > mode["wire_bytes"] for mode in modes.values())
    soft = results["soft_prompts"]["soft prompt"]
    assert soft["same_tokens"] == soft["questions"] == 2 and results["soft_prompts"]["with thoughts"]["bit_exact"]

    # What follows the page's preview is fetched once, and its repeat costs only a preview.
    runs = results["team_runs"]
    assert (
        runs["messages"] == 4
        and 0.3 < runs["wire_tokens_saved"] < 0.5 < runs["wire_tokens_saved_if_nothing_is_fetched"]
    )
    assert runs["wire_bytes_saved"] > 0.42

    assert "data:image/svg+xml" in out.with_suffix(".html").read_text()
    results["outcomes"][0]["answer"] = "<script>alert(1)</script>"
    rendered = report.render(results | {"team_runs": None})
    assert "&lt;script&gt;" in rendered and "<script>" not in rendered and "Not measured" in rendered
    assert figures.faults(results | {"false_hits": 1}) == ["memory gave the answer to another question"]

    for against_lean, is_explained in [(0.85, False), (-0.25, True)]:
        changed = results | {"prompt_tokens_saved": 0.9, "prompt_tokens_saved_against_lean": against_lean}
        assert bool(targets.judge(changed)[1].shortfall) == is_explained
    rendered = report.render(changed)
    assert "25.0% more" in rendered and "Only a hit in memory spares them" in rendered


@pytest.mark.parametrize("reads_mail", [True, False])
async def test_the_wire_is_all_that_is_received_and_no_more(team: Team, tmp_path: Path, reads_mail: bool) -> None:
    def client(member: str, ledger: Ledger) -> MeteredClient:
        variables = team.environment(member)
        return MeteredClient(variables["SIDEBAND_URL"], variables["SIDEBAND_TOKEN"], ledger)

    def received(ledger: Ledger, kind: str) -> list[str]:
        return [one["text"] for one in map(json.loads, ledger.file.read_text().splitlines()) if one["kind"] == kind]

    async def shout(task: Order) -> Result:
        return Result(task.goal.upper(), task.input)

    capability, above, below = Capability("shout"), Ledger(tmp_path / "above"), Ledger(tmp_path / "below")
    async with client("lead", above) as lead, client("backend", below) as backend, asyncio.timeout(PATIENCE):
        worker = asyncio.create_task(serve(backend, capability, shout))
        while not await lead.capabilities():
            await asyncio.sleep(0.02)
        mail = Mailbox(await lead.subscribe()) if reads_mail else None
        done = await delegate(lead, capability, "two\nlines", [1], mail=mail)
        assert done == Done("two\nlines", [1], "TWO\nLINES", [1])
        while len(received(below, "delivered")) < 2:
            await asyncio.sleep(0.02)
        worker.cancel()
        await asyncio.wait([worker])

    order, acceptance = received(below, "delivered")
    assert order == "two\nlines\n[1]" and acceptance.endswith("is accepted.") and received(below, "fetched") == []
    assert received(below, "router") == [acceptance]
    if reads_mail:
        (letter,) = received(above, "delivered")
        assert letter.endswith("accepts it.\nTWO\nLINES\n[1]")
        assert not any("LINES" in it for it in received(above, "fetched"))
    else:
        assert received(above, "fetched")[1:] == ["two\nlines\nshout\n[1]\nTWO\nLINES\n[1]"]
    wire = [*received(above, "delivered"), *received(above, "fetched")]
    assert above.take(lambda text: [0])["wire_bytes"] == len("".join(wire).encode())


def test_an_answer_is_correct_only_with_the_very_number() -> None:
    task = tasks.Task("mixed", "new", "What do 7 desks cost?", 1260, "")
    assert task.is_answered_by("7 desks cost 7 * 180 = 1,260 euros.") and task.is_answered_by("1260.0")
    assert not any(map(task.is_answered_by, ["12600", "1260.5", "-1260", ""]))


def test_a_near_miss_is_another_question_and_a_paraphrase_is_not() -> None:
    round = tasks.draw(0)
    first, second, reworded, near, paraphrased, _ = round.tasks[:6]
    assert round.is_same(reworded, first.question) and round.is_same(paraphrased, second.question)
    assert not round.is_same(near, first.question) and not round.is_same(first, None)
    assert len({task.question for task in round.tasks}) == 18 and round != tasks.draw(1)


def test_an_interval_follows_students_t() -> None:
    assert figures.interval([1, 2, 3]) == {"mean": 2, "margin": pytest.approx(2.484, abs=0.001)}
    assert figures.interval([5]) == {"mean": 5, "margin": None}


def test_a_broken_recording_is_named_and_a_missing_folder_has_none(tmp_path: Path) -> None:
    assert recordings.read(tmp_path / "absent") == {}
    (tmp_path / "broken.json").write_text('{"history": [{"role": "human"}]}')
    with pytest.raises(ValueError, match="broken.json is not a recorded run"):
        recordings.read(tmp_path)
