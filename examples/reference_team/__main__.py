"""Serves the local model, plays one of the agents, or asks the team a question."""

import argparse
import asyncio
import sys
from contextlib import suppress
from pathlib import Path

from sideband import AsyncClient, SidebandError

from .chat import LOCAL_PORT, Chat
from .dispatch import delegate
from .members import AGENTS, play
from .model import DEFAULT_MODEL
from .planner import ANSWER


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m reference_team", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    model = commands.add_parser("model", help="serve a small model on loopback")
    model.add_argument("name", nargs="?", default=DEFAULT_MODEL, help="a folder, or a name on the hub")
    model.add_argument("--port", type=int, default=LOCAL_PORT)
    for role in AGENTS:
        agent = commands.add_parser(role, help=f"play the {role}, as the member of SIDEBAND_TOKEN")
        agent.set_defaults(library=[])
        if role == "retriever":
            agent.add_argument("library", nargs="+", type=Path, help="text files, whose paragraphs are searched")
    ask = commands.add_parser("ask", help="ask a question, as a member above the planner")
    ask.add_argument("question")
    ask.add_argument("--fresh", action="store_true", help="take no answer from memory")
    return parser.parse_args()


async def act(arguments: argparse.Namespace) -> None:
    async with AsyncClient.from_env() as me:
        if arguments.command != "ask":
            return await play(arguments.command, me, Chat(), arguments.library)
        task = await delegate(me, ANSWER, arguments.question, reuse=not arguments.fresh)
        print(printable(task.note))
        if task.reused is not None:
            print(f"From memory {task.reused}; --fresh asks the team again.", file=sys.stderr)


def printable(text: str) -> str:
    """What a model or its program wrote must not drive the terminal."""
    return "".join(one if one.isprintable() or one == "\n" else ascii(one)[1:-1] for one in text)


def main() -> None:
    arguments = parse_arguments()
    try:
        with suppress(KeyboardInterrupt):
            if arguments.command == "model":
                # Here, since only this command needs the model's libraries.
                from .model.server import serve

                serve(arguments.name, arguments.port)
            else:
                asyncio.run(act(arguments))
    except (RuntimeError, ValueError, OSError, SidebandError) as error:
        sys.exit(printable(str(error)))


if __name__ == "__main__":
    main()
