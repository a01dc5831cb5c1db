"""Asks a team a round's questions, and records what each one cost."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sideband import AsyncClient

from ..dispatch import PATIENCE, TaskFailed, delegate
from ..mailbox import Mailbox
from ..members import AGENTS
from ..model.vocabulary import Vocabulary
from ..planner import ANSWER
from . import baseline
from .modes import PLAIN, REUSING
from .stage import TEAM, Stack, Team
from .tasks import Round, Task


@dataclass(frozen=True)
class Outcome:
    """`reused_from` is the question whose stored answer was taken."""

    round: int
    mode: str
    task: Task
    answer: str
    correct: bool
    reused_from: str | None
    false_hit: bool
    ms: float
    costs: Counter[str]


@dataclass(frozen=True)
class Runner:
    stack: Stack
    scratch: Path
    model: Mapping[str, str]
    vocabulary: Vocabulary

    async def run(self, number: int, round: Round, mode: str) -> AsyncGenerator[Outcome]:
        """On a new team. The mode `structured` goes on with `warm`."""
        library = self.scratch / "handbook.txt"
        library.write_text(round.handbook)
        members = TEAM + "limits: {inline_chars: 0}" if mode in PLAIN else TEAM
        async with Team(self.stack, self.scratch, members) as team:
            await team.start(AGENTS, "member", [mode, str(library)], **self.model)
            owner = await team.client("owner")
            mail = Mailbox(await owner.subscribe())
            for passing in REUSING if mode in REUSING else [mode]:
                for task in round.tasks:
                    yield await self._measure(team, owner, mail, number, round, passing, task)

    async def _measure(
        self, team: Team, owner: AsyncClient, mail: Mailbox, number: int, round: Round, mode: str, task: Task
    ) -> Outcome:
        relayed, started = team.relay.bytes, time.perf_counter()
        try:
            answer, unit = await _ask(owner, mail, mode, task.question)
            is_answered = True
        except TaskFailed as failure:
            answer, unit, is_answered = str(failure), None, False
        ms = (time.perf_counter() - started) * 1000
        await team.settle(owner)
        costs = team.ledger.take(self.vocabulary.encode) + Counter(socket_bytes=team.relay.bytes - relayed)
        if costs["model_failures"]:
            raise RuntimeError(f"the model's endpoint failed, so nothing can be measured: {answer}")
        if mode in REUSING and is_answered and unit is None:
            await _until_remembered(team.observer, task.question)
        correct = is_answered and task.is_answered_by(answer)
        source = None if unit is None else (await team.observer.unit(unit)).question
        false_hit = unit is not None and not round.is_same(task, source)
        return Outcome(number, mode, task, answer, correct, source, false_hit, ms, costs)


async def _until_remembered(observer: AsyncClient, question: str) -> None:
    """An accepted result becomes memory a moment later, and the next question must not race it."""
    async with asyncio.timeout(PATIENCE):
        while question not in [hit.question for hit in await observer.recall(topic=ANSWER.name)]:
            await asyncio.sleep(0.01)


async def _ask(owner: AsyncClient, mail: Mailbox, mode: str, question: str) -> tuple[str, int | None]:
    """The answer, and any memory unit that it is from."""
    if mode in PLAIN:
        return await baseline.ask(owner, mail, "planner", question), None
    done = await delegate(owner, ANSWER, question, reuse=mode in REUSING, mail=mail)
    return done.note, done.reused
