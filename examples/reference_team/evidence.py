"""Passages as they are handed on: each the id of a memory unit, or else its text."""

from collections.abc import AsyncIterator
from typing import TypedDict

from sideband import AsyncClient

from .dispatch import Order

_PASSAGES = {"type": "array", "items": {"type": ["integer", "string"]}}
SCHEMA = {"type": "object", "properties": {"best": _PASSAGES, "rest": _PASSAGES}, "required": ["best", "rest"]}


class Evidence(TypedDict):
    best: list[int | str]
    rest: list[int | str]


def with_notes(question: str, notes: list[str]) -> str:
    return "\n\n".join([*notes, question])


async def readings(me: AsyncClient, task: Order) -> AsyncIterator[list[str]]:
    """A task's best passages, and then all of them. The rest is fetched only for a reader who goes on."""
    evidence: Evidence = task.input or Evidence(best=[], rest=[])
    best = await _fetch(me, evidence["best"])
    yield best
    if evidence["rest"]:
        yield best + await _fetch(me, evidence["rest"])


async def _fetch(me: AsyncClient, passages: list[int | str]) -> list[str]:
    return [passage if isinstance(passage, str) else (await me.unit(passage)).text for passage in passages]
