"""Runs the experiment, and writes its figures as JSON and its report as a page beside them."""

import argparse
import asyncio
import json
import os
import sys
import tempfile
from contextlib import AsyncExitStack, aclosing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Never

from tqdm import tqdm

from sideband import SidebandError

from ..model import DEFAULT_MODEL, SMALLEST_MODEL
from ..model.llama import Llama
from ..sandbox import Sandbox
from . import figures, latent, recordings, report, targets, tasks
from .figures import Json
from .modes import MODES, PLAIN
from .runs import Outcome, Runner
from .stage import Stack, local_model


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m reference_team.experiment", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("experiment.json"))
    parser.add_argument("--recordings", type=Path, metavar="FOLDER", help="recorded Magentic-One runs")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, figures.MOST_ROUNDS + 1), metavar="N", help="3 if absent"
    )
    parser.add_argument("--seed", type=int, default=0, help="draws other numbers for the handbook and the questions")
    parser.add_argument("--short", action="store_true", help="one round of half the tasks, on the smallest model")
    parser.add_argument("--model", help=f"the local model: a folder or a name on the hub; {DEFAULT_MODEL} if absent")
    parser.add_argument("--endpoint", metavar="URL", help="have the team use OPENAI_MODEL there, with OPENAI_API_KEY")
    parser.add_argument("--stack", type=Path, metavar="FOLDER", help="add teams to this running stack, and start none")
    arguments = parser.parse_args()
    if arguments.endpoint and not os.environ.get("OPENAI_MODEL"):
        parser.error("--endpoint needs the name of its model in OPENAI_MODEL")
    arguments.model = arguments.model or (SMALLEST_MODEL if arguments.short else DEFAULT_MODEL)
    arguments.rounds = arguments.rounds or (1 if arguments.short else 3)
    return arguments


def draw_rounds(arguments: argparse.Namespace) -> list[tasks.Round]:
    rounds = [tasks.draw(arguments.seed * figures.MOST_ROUNDS + number) for number in range(arguments.rounds)]
    if arguments.short:
        # Of each group: the first question, its rewording and its near miss.
        return [replace(one, tasks=[t for n, t in enumerate(one.tasks) if n % 6 in (0, 2, 3)]) for one in rounds]
    return rounds


async def run_modes(runner: Runner, rounds: list[tasks.Round], progress: tqdm[Never]) -> list[Outcome]:
    outcomes, modes = [], [mode for mode in MODES if mode != "warm"]
    for number, round in enumerate(rounds):
        # In another order each round, so that no mode always has the machine at the same stage.
        for mode in modes[number:] + modes[:number]:
            progress.set_description(f"round {number + 1}, {mode}")
            async with aclosing(runner.run(number + 1, round, mode)) as run:
                async for outcome in run:
                    outcomes.append(outcome)
                    progress.update()
    return outcomes


async def measure(arguments: argparse.Namespace) -> Json:
    rounds, recorded = draw_rounds(arguments), recordings.read(arguments.recordings) if arguments.recordings else {}
    await Sandbox().check()
    model = Llama(arguments.model)
    steps = sum(len(MODES) * len(one.tasks) + len(latent.questions(one)) for one in rounds) + len(recorded)
    async with AsyncExitStack() as held:
        progress = held.enter_context(tqdm(desc="starting", total=steps, unit="task", smoothing=0))
        scratch = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="sideband-experiment-")))
        stack = Stack(os.environ.get("SIDEBAND_BIN", "sideband"), arguments.stack or scratch / "stack")
        if not arguments.stack:
            # As root, the stack runs Postgres as another user, who must reach its folder.
            scratch.chmod(0o711)
            held.enter_context(stack.running())
        if arguments.endpoint:
            endpoint = {name: os.environ.get(name, "") for name in ("OPENAI_MODEL", "OPENAI_API_KEY")}
            endpoint["OPENAI_BASE_URL"] = arguments.endpoint
        else:
            endpoint = await held.enter_async_context(local_model(model.name))
        outcomes = await run_modes(Runner(stack, scratch, endpoint, model.vocabulary), rounds, progress)

        progress.set_description("soft prompts")
        trials = []
        async with aclosing(latent.run(stack, scratch, model, rounds)) as run:
            async for tried in run:
                trials += tried
                progress.update()

        played = {}
        for name, turns in recorded.items():
            progress.set_description("recorded runs")
            played[name] = await recordings.play(stack, scratch, model.vocabulary, turns)
            progress.update()

    modes = figures.of_modes(outcomes)
    return figures.headline(modes) | {
        "model": endpoint["OPENAI_MODEL"],
        "cores": len(os.sched_getaffinity(0)),
        "rounds": len(rounds),
        "tasks": len(rounds[0].tasks),
        "modes": modes,
        "soft_prompts": figures.of_trials(trials),
        "team_runs": figures.of_recordings(played) if played else None,
        "outcomes": [vars(outcome) | {"task": asdict(outcome.task)} for outcome in outcomes],
        "trials": [asdict(trial) for trial in trials],
    }


def main() -> None:
    arguments = parse_arguments()
    page = arguments.out.with_suffix(".html")
    try:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        results = asyncio.run(measure(arguments))
        arguments.out.write_text(json.dumps(results, indent=1))
        page.write_text(report.render(results), encoding="utf-8")
    except (RuntimeError, ValueError, OSError, SidebandError) as error:
        sys.exit(str(error) or repr(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted; nothing was written.")
    for target in targets.judge(results):
        for baseline, verdict in zip(PLAIN, target.verdicts, strict=False):
            against = f", against {baseline}" if len(target.verdicts) > 1 else ""
            print(f"{verdict.word:7}{target.name}{against}: {verdict.measured}")
        if target.shortfall:
            print(f"{'':7}{target.shortfall}")
    if runs := results["team_runs"]:
        print(f"The recorded runs save {runs['wire_tokens_saved']:.1%} of their wire tokens, with all fetches counted.")
    else:
        cause = f"there are none in {arguments.recordings}" if arguments.recordings else "no --recordings was given"
        print(f"Recorded runs were not measured: {cause}.")
    print(f"The report is {page}, and the figures are in {arguments.out}.")
    if faults := figures.faults(results):
        sys.exit("Faults: " + "; ".join(faults))


if __name__ == "__main__":
    main()
