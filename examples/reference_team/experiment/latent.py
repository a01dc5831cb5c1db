"""What soft prompts and latent thoughts do to an answer and its time, between two processes."""

import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..evidence import with_notes
from ..model.llama import Llama
from ..retriever import Library
from ..soft_prompts import digest, embed, hand_over, think
from ..writer import WRITING
from .stage import Stack, Team
from .tasks import Round, Task

STEPS = 4
_MOST_TOKENS = 20
WAYS = {
    "text": "The passage and the question as text, in the sender's own process",
    "soft prompt": "The same, as a handle to its embeddings",
    "with thoughts": f"That, and {STEPS} latent thoughts",
    "thoughts for passage": "Those thoughts, and only the question",
}


@dataclass(frozen=True)
class Trial:
    way: str
    answer: str
    correct: bool
    same_tokens: bool
    bit_exact: bool | None
    ms: float
    state_bytes: int
    wire_tokens: int


def questions(round: Round) -> list[Task]:
    """Those that the writer answers, each once."""
    return [task for task in round.tasks if task.group == "knowledge" and task.question == task.meaning]


async def run(stack: Stack, scratch: Path, model: Llama, rounds: Sequence[Round]) -> AsyncGenerator[list[Trial]]:
    """Tries each question in every way."""
    async with Team(stack, scratch) as team:
        await team.start(["writer"], "receiver", [model.name])
        sender = await team.client("planner")
        for round in rounds:
            (scratch / "handbook.txt").write_text(round.handbook)
            library = await Library.load(sender, [scratch / "handbook.txt"])
            for task in questions(round):
                best, _ = await library.search(task.question)
                yield await _try(team, library, model, task, with_notes(task.question, [hit.text for hit in best]))


async def _try(team: Team, library: Library, model: Llama, task: Task, request: str) -> list[Trial]:
    whole, bare = embed(model, WRITING.chat(request)), embed(model, WRITING.chat(task.question))
    started = time.perf_counter()
    tokens = model.generate(whole, _MOST_TOKENS)
    answer, generated = model.vocabulary.decode(tokens), time.perf_counter()
    trials = [Trial("text", answer, task.is_answered_by(answer), True, None, (generated - started) * 1000, 0, 0)]
    thoughts = think(model, whole, STEPS)
    thinking = time.perf_counter() - generated
    for way, prompt, sent in zip(list(WAYS)[1:], [whole, whole, bare], [None, thoughts, thoughts], strict=True):
        started = time.perf_counter() - (0 if sent is None else thinking)
        done = await hand_over(library.me, model, prompt, _MOST_TOKENS, sent)
        ms = (time.perf_counter() - started) * 1000
        await team.settle(library.me)
        trials.append(
            Trial(
                way,
                done.note,
                task.is_answered_by(done.note),
                same_tokens=done.output["tokens"] == tokens,
                bit_exact=done.output["digest"] == digest(prompt, sent),
                ms=ms,
                state_bytes=prompt.nbytes + (0 if sent is None else sent.nbytes),
                wire_tokens=team.ledger.take(model.vocabulary.encode)["wire_tokens"],
            )
        )
    return trials
