"""Which agent does what."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sideband import AsyncClient

from . import executor, planner, retriever, writer
from .chat import Chat
from .dispatch import serve
from .sandbox import Sandbox

AGENTS = ("planner", "retriever", "executor", "writer")


async def play(role: str, me: AsyncClient, chat: Chat, files: Sequence[Path], *, by_reference: bool = True) -> None:
    match role:
        case "planner":
            await serve(me, planner.ANSWER, partial(planner.answer, me, chat))
        case "retriever":
            library = await retriever.Library.load(me, files)
            await serve(me, retriever.RETRIEVE, partial(retriever.retrieve, library, by_reference))
        case "executor":
            sandbox = Sandbox()
            await sandbox.check()
            await serve(me, executor.CALCULATE, partial(executor.calculate, me, chat, sandbox))
        case "writer":
            await serve(me, writer.WRITE, partial(writer.write, me, chat))
        case _:
            raise ValueError(f"{role} is none of {', '.join(AGENTS)}")
