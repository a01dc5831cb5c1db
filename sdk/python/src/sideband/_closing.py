"""The `async with` block of a client or a stream."""

from abc import ABC, abstractmethod
from typing import Self


class Closing(ABC):
    """Closed on leaving its block, and also if entering it fails."""

    async def __aenter__(self) -> Self:
        try:
            await self._opened()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    @abstractmethod
    async def close(self) -> None: ...

    async def _opened(self) -> None:  # noqa: B027
        """What entering the block waits for."""
