"""Has the model write a program, and runs it in the sandbox."""

import re

from sideband import AsyncClient, Capability

from . import evidence
from .chat import Chat, Skill
from .dispatch import Order, Result
from .sandbox import ProgramFailed, Sandbox

CALCULATE = Capability("calculate", "Works out a number with a program", input_schema=evidence.SCHEMA)

_PROGRAMMING = Skill(
    "Write one line of Python that prints the answer.",
    [
        ("A box has 12 pens and 5 are sold. How many remain?", "print(12 - 5)"),
        ("A desk weighs 30 kg and costs 90 euros.\n\nWhat do 3 desks cost?", "print(3 * 90)"),
    ],
    most_tokens=48,
)


async def write_and_run(chat: Chat, sandbox: Sandbox, request: str) -> tuple[str, str]:
    """The program, and what it printed."""
    written = await chat.ask(_PROGRAMMING, request)
    fenced = re.search(r"```\w*\n(.*?)(?:```|$)", written, re.DOTALL)
    program = fenced[1].strip() if fenced else written
    if printed := (await sandbox.run(program)).strip():
        return program, printed
    raise ProgramFailed("it printed nothing")


async def calculate(me: AsyncClient, chat: Chat, sandbox: Sandbox, task: Order) -> Result:
    async for passages in evidence.readings(me, task):
        try:
            _, printed = await write_and_run(chat, sandbox, evidence.with_notes(task.goal, passages))
        except ProgramFailed as error:
            failure = error
        else:
            return Result(printed)
    raise failure
