"""Words an answer from passages."""

import re

from sideband import AsyncClient, Capability

from . import evidence
from .chat import Chat, Skill
from .dispatch import Order, Result, TaskFailed

WRITE = Capability("write", "Answers a question from passages", input_schema=evidence.SCHEMA)

WRITING = Skill(
    "Answer the question from the notes, in a few words.",
    [("The shop opens at 9 and has 4 tills.\n\nHow many tills does the shop have?", "4 tills")],
    most_tokens=32,
)


def numbers_in(text: str) -> set[float]:
    return {float(number.replace(",", "")) for number in re.findall(r"(?:(?<![\w-])-)?\d+(?:,\d{3})*(?:\.\d+)?", text)}


async def write(me: AsyncClient, chat: Chat, task: Order) -> Result:
    async for passages in evidence.readings(me, task):
        if not passages:
            raise TaskFailed("the library has nothing on it")
        request = evidence.with_notes(task.goal, passages)
        answer = await chat.ask(WRITING, request)
        if answer and numbers_in(answer) <= numbers_in(request):
            return Result(answer)
    raise TaskFailed("the model's answer is not borne out by the passages")
