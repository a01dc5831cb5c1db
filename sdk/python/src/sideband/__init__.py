"""A member's connection to a Sideband gateway.

`AsyncClient` makes one request for each call. For volume, a pipeline sends without waiting for each verdict, and a
subscription has mail pushed to it. An awareness keeps a local view of the team, and keeps its member online. All three
reconnect and resume by themselves. `Client` is the same without `await`.
"""

from .audit import LogLine
from .awareness import AsyncAwareness
from .blocking import Awareness, Client, Pipeline, Subscription
from .client import AsyncClient
from .drafts import Draft
from .errors import SidebandError
from .hold import Hold
from .pipeline import AsyncPipeline
from .records import Alert, Awaited, Capability, Claim, Offer, TaskRecord, Wait
from .references import Handle, Stored
from .results import (
    Accepted,
    AlertMark,
    Behind,
    BoardRow,
    Heard,
    Identity,
    Inbox,
    Message,
    Notice,
    Part,
    Progress,
    Status,
    Token,
    Tool,
)
from .steps import (
    Finish,
    Permission,
    Prompt,
    StatusUpdate,
    Step,
    Summarize,
    Thought,
    Todo,
    TodoChange,
    TodoList,
    ToolCall,
    ToolResult,
)
from .subscription import AsyncSubscription
from .task import Task
from .units import Evidence, Forgotten, Hit, Provenance, Reused, Unit
from .view import Observation, TeamView

__all__ = [
    "Accepted",
    "Alert",
    "AlertMark",
    "AsyncAwareness",
    "AsyncClient",
    "AsyncPipeline",
    "AsyncSubscription",
    "Awaited",
    "Awareness",
    "Behind",
    "BoardRow",
    "Capability",
    "Claim",
    "Client",
    "Draft",
    "Evidence",
    "Finish",
    "Forgotten",
    "Handle",
    "Heard",
    "Hit",
    "Hold",
    "Identity",
    "Inbox",
    "LogLine",
    "Message",
    "Notice",
    "Observation",
    "Offer",
    "Part",
    "Permission",
    "Pipeline",
    "Progress",
    "Prompt",
    "Provenance",
    "Reused",
    "SidebandError",
    "Status",
    "StatusUpdate",
    "Step",
    "Stored",
    "Subscription",
    "Summarize",
    "Task",
    "TaskRecord",
    "TeamView",
    "Thought",
    "Todo",
    "TodoChange",
    "TodoList",
    "Token",
    "Tool",
    "ToolCall",
    "ToolResult",
    "Unit",
    "Wait",
]
