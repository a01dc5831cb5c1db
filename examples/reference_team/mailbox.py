"""An agent's mail, received once and read in the order in which the agent needs it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from sideband import AsyncSubscription, Message


class Mailbox:
    """For one reader at a time."""

    def __init__(self, subscription: AsyncSubscription) -> None:
        self._subscription = subscription
        self._passed_over: list[Message] = []

    async def next(self) -> Message:
        return self._passed_over.pop(0) if self._passed_over else await self._subscription.next()

    async def find(self, is_wanted: Callable[[Message], bool], seconds: float) -> Message | None:
        """The first such message to arrive from now on, if one does in time. The others are kept for `next`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not is_wanted(message := await self._subscription.next()):
                    self._passed_over.append(message)
                return message
        return None
