"""One metered agent's process. Its arguments are the ledger, the mode and the library."""

import asyncio
import sys
from pathlib import Path

from .. import members
from .baseline import TextAgent
from .meter import Ledger, MeteredChat, MeteredClient
from .modes import PLAIN


async def play(ledger: Ledger, mode: str, library: Path) -> None:
    async with MeteredClient.of_process(ledger) as me:
        role, chat = (await me.me()).name, MeteredChat(ledger)
        if mode in PLAIN:
            await TextAgent(me, chat, is_lean=mode == "lean").play(role, [library])
        else:
            await members.play(role, me, chat, [library], by_reference=mode != "protocol")


if __name__ == "__main__":
    asyncio.run(play(Ledger(Path(sys.argv[1])), sys.argv[2], Path(sys.argv[3])))
