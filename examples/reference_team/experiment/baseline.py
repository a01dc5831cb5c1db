"""The same team, library, prompts and sandbox, with every hand-off a plain message."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sideband import AsyncClient

from ..chat import Chat
from ..dispatch import PATIENCE, TaskFailed
from ..evidence import with_notes
from ..executor import write_and_run
from ..mailbox import Mailbox
from ..planner import needs_calculation
from ..retriever import Library
from ..sandbox import Sandbox
from ..writer import WRITING

_FAILED = "Failed: "
_NOTHING = "Nothing found."


async def ask(me: AsyncClient, mail: Mailbox, agent: str, request: str) -> str:
    asked = await me.direct(agent, request, ask=True)
    reply = await mail.find(lambda message: message.reply_to == asked.id, PATIENCE)
    if reply is None:
        raise TaskFailed(f"{agent} did not reply")
    await me.mark_shown([reply.id])
    if reply.text.startswith(_FAILED):
        raise TaskFailed(reply.text.removeprefix(_FAILED))
    return reply.text


@dataclass
class TextAgent:
    me: AsyncClient
    chat: Chat
    is_lean: bool

    async def play(self, role: str, files: Sequence[Path]) -> None:
        work = {"planner": self._plan, "retriever": self._retrieve, "executor": self._run, "writer": self._write}[role]
        if role == "retriever":
            self._library = await Library.load(self.me, files)
        async with self.me.subscribe() as subscription:
            self._mail = Mailbox(subscription)
            # Only so that the experiment sees that it is ready.
            await self.me.announce(role)
            while True:
                message = await self._mail.next()
                if message.kind != "upstream":
                    await self.me.mark_shown([message.id])
                    continue
                try:
                    reply = await work(message.text)
                except RuntimeError as error:
                    reply = f"{_FAILED}{error}"
                await self.me.reply(message.id, reply)

    async def _plan(self, question: str) -> str:
        found = await ask(self.me, self._mail, "retriever", question)
        notes = [] if found == _NOTHING else [found]
        if await needs_calculation(self.chat, question):
            notes = [await ask(self.me, self._mail, "executor", with_notes(question, notes))]
            if self.is_lean:
                return notes[0]
        return await ask(self.me, self._mail, "writer", with_notes(question, notes))

    async def _retrieve(self, question: str) -> str:
        best, rest = await self._library.search(question)
        return "\n\n".join(hit.text for hit in (best if self.is_lean else best + rest)) or _NOTHING

    async def _run(self, request: str) -> str:
        program, printed = await write_and_run(self.chat, Sandbox(), request)
        return printed if self.is_lean else f"I ran {program}. The answer is {printed}."

    async def _write(self, request: str) -> str:
        return await self.chat.ask(WRITING, request) or "No answer."
