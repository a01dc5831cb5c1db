"""Decides what a question needs, and hands out the work."""

import re

from sideband import AsyncClient, Capability

from .chat import Chat, Skill
from .dispatch import Order, Result, delegate
from .executor import CALCULATE
from .retriever import RETRIEVE
from .writer import WRITE

ANSWER = Capability("answer", "Answers a question from the library, with arithmetic if it needs any")

# A small model sorts questions badly, but the start of its formula shows whether there is arithmetic to do.
_SKETCHING = Skill(
    "Write the formula for the answer.",
    [
        ("Which room has the printer?", "room"),
        ("What do 3 desks cost?", "3 * cost"),
        ("How many days does a loan last?", "days"),
        ("How much heavier is the sofa than the chair?", "sofa - chair"),
        ("A van has 40 boxes and gets 15 more. How many does it have?", "40 + 15"),
        ("What does a desk cost?", "cost"),
    ],
    most_tokens=6,
)


async def needs_calculation(chat: Chat, question: str) -> bool:
    return re.search(r"\d|\s[-+*/]", await chat.ask(_SKETCHING, question)) is not None


async def answer(me: AsyncClient, chat: Chat, task: Order) -> Result:
    found = await delegate(me, RETRIEVE, task.goal, mail=task.mail)
    capability = CALCULATE if await needs_calculation(chat, task.goal) else WRITE
    return Result((await delegate(me, capability, task.goal, found.output, mail=task.mail)).note)
