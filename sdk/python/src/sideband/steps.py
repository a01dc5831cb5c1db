"""What an agent does: the activity from which its status is derived."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Literal, TypedDict

from ._json import Json
from .errors import SidebandError

TodoState = Literal["pending", "in_progress", "completed", "dropped"]


class StatusUpdate(TypedDict, total=False):
    """What a member says of itself. It wins over what is derived.

    An absent field stays as it is. An empty one is cleared, and derived again from then on.
    """

    current_goal: str
    progress: str
    current_action: str
    next_intent: str
    blockers: list[str]
    key_findings: list[str]
    confidence: float
    """From 0 to 1. A negative number clears it."""
    artifact_pointer: str
    resources_held: list[str]
    resources_awaited: list[str]
    if_version: int
    """Take effect only if my status has this version."""


@dataclass(frozen=True)
class Prompt:
    """What the agent was asked for."""

    prompt: str


@dataclass(frozen=True)
class Thought:
    """What the agent said or thought between tool calls."""

    thought: str


@dataclass(frozen=True)
class ToolCall:
    """`target` is the file, command or query that the tool was given."""

    tool: str
    target: str = ""
    effect: Literal["other", "edit", "command"] = "other"


@dataclass(frozen=True)
class ToolResult:
    """The answer to `call`, or to the latest. `digest`, a 32-bit hash of all of both, tells a repeat from new work."""

    output: str
    failed: bool = False
    call: ToolCall | None = None
    digest: int = 0


@dataclass(frozen=True)
class Todo:
    text: str
    state: TodoState = "pending"
    id: str = ""


@dataclass(frozen=True)
class TodoList:
    """The agent's whole plan as it now stands."""

    todos: list[Todo]


@dataclass(frozen=True)
class TodoChange:
    """Adds one step to the plan, or changes the one with this id."""

    id: str
    text: str | None = None
    state: TodoState | None = None


@dataclass(frozen=True)
class Permission:
    """The agent waits for its user to allow something."""

    request: str


@dataclass(frozen=True)
class Finish:
    """The agent ended its turn or its task, with these closing words or this error."""

    summary: str = ""
    failed: bool = False


Step = StatusUpdate | Prompt | Thought | ToolCall | ToolResult | TodoList | TodoChange | Permission | Finish
Summarize = Callable[[list[Step]], StatusUpdate | None]

_TAGS: dict[type, str] = {
    Prompt: "prompt",
    Thought: "thought",
    ToolCall: "tool_call",
    ToolResult: "tool_result",
    TodoList: "todos",
    TodoChange: "todo",
    Permission: "permission",
    Finish: "finish",
}


def to_json(step: Step) -> Json:
    if isinstance(step, dict):
        return {"status": step}
    if type(step) not in _TAGS:
        raise SidebandError("invalid", f"a {type(step).__name__} is not a step")
    return {_TAGS[type(step)]: asdict(step)}
