"""Claims, tasks, alerts, capabilities and waits, as a gateway lists them. Times are milliseconds since the epoch."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from .results import Presence, Severity


@dataclass(frozen=True, slots=True)
class Claim:
    """A lease on paths or resources. `since` is when it was granted, and `None` while it is queued."""

    id: int
    holder: str
    paths: list[str]
    repository: str
    shared: bool
    reason: str
    seconds: int | None
    since: int | None


@dataclass(frozen=True, slots=True)
class TaskRecord:
    """A task that a supervisor added. `note` is its latest result or reason, and `since` when it entered its state.

    `reused` is the memory unit that its result is from, if it is not from its assignee.
    """

    id: int
    goal: str
    capability: str | None
    input: Any
    gate: bool
    state: Literal["waiting", "gated", "ready", "assigned", "taken", "done", "accepted", "cancelled"]
    supervisor: str
    assignee: str | None
    after: list[int]
    priority: int
    approved_by: str | None
    dropped_by: list[str]
    note: str
    output: Any
    confidence: float | None
    generation: int
    since: int
    reused: int | None = None


@dataclass(frozen=True, slots=True)
class Capability:
    """Something that an agent can do. The schemas are JSON Schemas, and `cost` is that of one task."""

    name: str
    description: str = ""
    _: KW_ONLY
    input_schema: Any = None
    output_schema: Any = None
    cost: float = 1.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Offer(Capability):
    """One agent's capability. `load` counts the tasks that the agent has now."""

    agent: str
    presence: Presence
    load: int


@dataclass(frozen=True, slots=True)
class Alert:
    """One alert, however often it has fired. A silence keeps it from those in `withheld`."""

    id: int
    key: str
    source: str
    severity: Severity
    text: str
    to: list[str]
    withheld: list[str]
    count: int
    last_at: int
    notified_at: int
    acknowledged_by: str | None
    resolved: bool


@dataclass(frozen=True, slots=True)
class Wait:
    """An edge of the wait-for graph. `on` is the waiter's ask or queued claim, or the other's task."""

    waiter: str
    awaited: str
    kind: Literal["reply", "ack", "claim", "task"]
    on: int


@dataclass(frozen=True, slots=True)
class Awaited:
    """How an ask, a queued claim or a task stands for one who waits for it, and the same in words."""

    id: int
    settlement: Literal["open", "fulfilled", "ended", "deadlocked"]
    text: str
