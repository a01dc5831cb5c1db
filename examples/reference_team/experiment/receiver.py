"""The process that generates from soft prompts. Its arguments are the ledger and the model."""

import asyncio
import sys
from functools import partial
from pathlib import Path

from ..dispatch import serve
from ..model.llama import Llama
from ..soft_prompts import CONTINUE, continue_prompt
from .meter import Ledger, MeteredClient


async def receive(ledger: Ledger, model: Llama) -> None:
    async with MeteredClient.of_process(ledger) as me:
        await serve(me, CONTINUE, partial(continue_prompt, me, model))


if __name__ == "__main__":
    asyncio.run(receive(Ledger(Path(sys.argv[1])), Llama(sys.argv[2])))
