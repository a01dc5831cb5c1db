"""Memory units, as they are written and as they are found. Times are milliseconds since the Unix epoch."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Literal, TypedDict

from ._json import Json, listed


class UnitOptions(TypedDict, total=False):
    """What a unit has besides its text."""

    tags: str | Sequence[str]
    question: str | None
    """The question that the text answers. Only a unit with one can be reused."""
    input: object
    """JSON that is part of the question."""
    payload: object
    """JSON that goes with the text. It is not searched."""
    summary: str | None
    topic: str | None
    visible_to: str | Sequence[str] | None
    """The members and groups that may see it besides me; if absent, the whole team."""
    expires_seconds: int | None
    """How long until it is erased; if absent, never."""
    supersedes: Sequence[int]
    """The units that it replaces."""
    based_on: str | Sequence[str]
    """What it rests on, such as links, files or references."""


@dataclass(frozen=True, slots=True)
class Unit:
    """One thing to remember, with the `UnitOptions`."""

    text: str
    tags: str | Sequence[str] = ()
    question: str | None = None
    _: KW_ONLY
    input: object = None
    payload: object = None
    summary: str | None = None
    topic: str | None = None
    visible_to: str | Sequence[str] | None = None
    expires_seconds: int | None = None
    supersedes: Sequence[int] = ()
    based_on: str | Sequence[str] = ()

    def to_json(self) -> Json:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        lists = ("tags", "visible_to", "supersedes", "based_on")
        return {name: listed(value) if name in lists else value for name, value in values.items() if value is not None}


@dataclass(frozen=True, slots=True)
class Provenance:
    """How a unit came to be. `origin_id` is the task, or the version of its source's status."""

    origin: Literal["written", "finding", "milestone", "task"]
    origin_id: int | None
    based_on: list[str]
    supersedes: list[int]
    superseded_by: int | None


@dataclass(frozen=True, slots=True)
class Hit:
    """A stored unit. `source` first remembered it, and `trust` goes from 0 to 1 by the team's feedback.

    `score` is how well it fits the search: near 0 for nothing in common, and 1 or more for the same words.
    `affirmed_at` is when it was last remembered.
    """

    id: int
    text: str
    tags: list[str]
    question: str | None
    source: str
    at: int
    score: float
    trust: float
    provenance: Provenance = field(metadata={"of": Provenance})
    input: Any
    payload: Any
    summary: str | None
    topic: str | None
    visible_to: list[str] | None
    expires_at: int | None
    affirmed_at: int | None = None


@dataclass(frozen=True, slots=True)
class Evidence:
    """A unit that is near a question, and why it is not its answer."""

    id: int
    preview: str
    score: float
    not_an_answer: str


@dataclass(frozen=True, slots=True)
class Reused:
    """On a hit, the stored answer and its unit; on a miss, what came near. It is true only on a hit."""

    hit: bool
    answer: str | None
    unit: Hit | None = field(metadata={"of": Hit})
    evidence: list[Evidence] = field(metadata={"of": Evidence})

    def __bool__(self) -> bool:
        return self.hit


@dataclass(frozen=True, slots=True)
class Forgotten:
    """An erased unit. The notice says what is left of it elsewhere."""

    id: int
    notice: str | None
