"""The part of `AsyncClient` that is about the team's memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, Unpack

from ._connection import Connection, segment
from ._json import Json, encode, listed, parse
from .references import Handle, Referring, reference_of
from .units import Forgotten, Hit, Reused, Unit, UnitOptions

Mode = Literal["all", "keyword", "meaning", "tag"]

# Longer than the gateway itself waits for the encoder and the indexer.
MEMORY_PATIENCE = 90.0
_UNITS_PER_REQUEST = 256
_UNIT_BYTES_PER_REQUEST = 128 << 10


class Memory:
    _connection: Connection

    async def remember(self, text: str, **options: Unpack[UnitOptions]) -> int:
        """Stores a unit and gives its id, once it can be found."""
        return (await self.remember_all([Unit(text, **options)]))[0]

    async def remember_all(self, units: Iterable[Unit]) -> list[int]:
        """Stores units and gives their ids. After a failure some may be stored, and it is safe to store all again."""
        ids = []
        for batch in _batches(units):
            ids += (await self._ask_memory("", {"units": batch}))["ids"]
        return ids

    async def recall(
        self,
        query: str = "",
        limit: int = 5,
        *,
        mode: Mode = "all",
        tags: str | Sequence[str] = (),
        topic: str | None = None,
        source: str | None = None,
        since: int | None = None,
        until: int | None = None,
        handle: Referring | None = None,
    ) -> list[Hit]:
        """The units that best fit `query`, or the `handle` of an encoded text. With neither, the newest.

        Each has all of `tags`, and is from `since` or later and from before `until`.
        """
        wanted = {
            "query": query,
            "limit": limit,
            "mode": mode,
            "handle": None if handle is None else reference_of(handle),
        }
        filters = {"tags": listed(tags), "topic": topic, "source": source, "since": since, "until": until}
        return [parse(Hit, hit) for hit in await self._ask_memory("/search", wanted | filters)]

    async def reuse(self, question: str, *, input: object = None, topic: str | None = None) -> Reused:
        """The stored answer to a question that means the same and has an equal `input`, or else what came near."""
        return parse(Reused, await self._ask_memory("/reuse", {"question": question, "input": input, "topic": topic}))

    async def encode(self, text: str) -> Handle:
        """Stores a text's vectors. Whoever is sent the handle can `recall` with it, and never sees the text."""
        return parse(Handle, await self._ask_memory("/encode", {"text": text}))

    async def unit(self, id: int) -> Hit:
        """One unit, also if it is superseded."""
        return parse(Hit, await self._connection.request("GET", f"/v1/memory/{segment(id)}", patience=MEMORY_PATIENCE))

    async def rate(self, id: int, helpful: bool) -> Hit:
        """Casts my one vote on a unit, which replaces any earlier one."""
        return parse(Hit, await self._ask_memory(f"/{segment(id)}/feedback", {"helpful": helpful}))

    async def forget(self, id: int) -> Forgotten:
        """Erases a unit of mine, or of a member in my charge."""
        return parse(Forgotten, await self._ask_memory(f"/{segment(id)}/forget", None))

    async def _ask_memory(self, path: str, body: object) -> Any:  # noqa: ANN401
        return await self._connection.post(f"/v1/memory{path}", body, MEMORY_PATIENCE)


def _batches(units: Iterable[Unit]) -> Iterator[list[Json]]:
    """Packs units, in order, into requests. As JSON a unit is a little larger than the gateway counts it."""
    batch: list[Json] = []
    batch_bytes = 0
    for unit in map(Unit.to_json, units):
        size = len(encode(unit))
        if batch and (len(batch) == _UNITS_PER_REQUEST or batch_bytes + size > _UNIT_BYTES_PER_REQUEST):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(unit)
        batch_bytes += size
    if batch:
        yield batch
