"""Finds the passages of a library that bear on a question. It needs no language model."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sideband import AsyncClient, Capability, Hit, Unit

from . import evidence
from .dispatch import Order, Result

RETRIEVE = Capability("retrieve", "Finds passages in the library", output_schema=evidence.SCHEMA)

_MOST_PASSAGES = 3
# A cosine. A search gives the best that there is, however poor.
_LEAST_SCORE = 0.4
_NEARLY_THE_BEST = 0.8


@dataclass(frozen=True)
class Library:
    """The paragraphs of some files, in the team's memory."""

    me: AsyncClient
    topic: str

    @classmethod
    async def load(cls, me: AsyncClient, files: Iterable[Path]) -> Self:
        parts = (part.strip() for file in files for part in re.split(r"\n\s*\n", file.read_text(encoding="utf-8")))
        paragraphs = [part for part in parts if part]
        if not paragraphs:
            raise ValueError("the library is empty; name some text files for the retriever")
        # Named for its content, so that an edited library does not find its old paragraphs.
        topic = "library-" + hashlib.sha256("\n\n".join(paragraphs).encode()).hexdigest()[:12]
        await me.remember_all(Unit(paragraph, topic=topic) for paragraph in paragraphs)
        return cls(me, topic)

    async def search(self, question: str) -> tuple[list[Hit], list[Hit]]:
        """The passages that score nearly as well as the best, and the rest."""
        found = await self.me.recall(question, _MOST_PASSAGES, mode="meaning", topic=self.topic)
        hits = [hit for hit in found if hit.score >= _LEAST_SCORE]
        best = [hit for hit in hits if hit.score >= _NEARLY_THE_BEST * hits[0].score]
        return best, hits[len(best) :]


async def retrieve(library: Library, by_reference: bool, task: Order) -> Result:
    best, rest = ([hit.id if by_reference else hit.text for hit in hits] for hits in await library.search(task.goal))
    return Result(output={"best": best, "rest": rest})
