"""A claim that lasts for a `with` block."""

from collections.abc import Sequence

from .coordination import ClaimOptions, Coordination
from .errors import SidebandError


class Hold:
    """The claim `id`. Set `branch` and `commit`, and its release tells the next editor where the work is."""

    def __init__(self, client: Coordination) -> None:
        self.id = 0
        self.branch = ""
        self.commit = ""
        self._client = client

    async def _take(self, paths: str | Sequence[str], wait: float, options: ClaimOptions) -> None:
        self.id = (await self._client.claim(paths, queue=wait > 0, **options)).id
        if wait > 0 and (awaited := await self._client.wait(self.id, wait)).settlement != "fulfilled":
            raise SidebandError("conflict", f"the claim was not granted: {awaited.text}")

    async def _release(self) -> None:
        """Also leaves the queue, after a wait that failed or was interrupted."""
        if self.id:
            await self._client.release(claim=self.id, branch=self.branch, commit=self.commit)
