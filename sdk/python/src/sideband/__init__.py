"""A member's connection to a Sideband gateway.

`AsyncClient` makes one request for each call. For volume, a pipeline sends without waiting for each verdict, and a
subscription has mail pushed to it. An awareness keeps a local view of the team, and keeps its member online. All three
reconnect and resume by themselves. `Client` is the same without `await`.
"""

from .awareness import AsyncAwareness
from .blocking import Awareness, Client, Pipeline, Subscription
from .client import AsyncClient
from .drafts import Draft, Unit
from .errors import SidebandError
from .pipeline import AsyncPipeline
from .results import (
    Accepted,
    BoardRow,
    Heard,
    Hit,
    Identity,
    Inbox,
    Message,
    Notice,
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
from .view import Observation, TeamView

__all__ = [
    "Accepted",
    "AsyncAwareness",
    "AsyncClient",
    "AsyncPipeline",
    "AsyncSubscription",
    "Awareness",
    "BoardRow",
    "Client",
    "Draft",
    "Finish",
    "Heard",
    "Hit",
    "Identity",
    "Inbox",
    "Message",
    "Notice",
    "Observation",
    "Permission",
    "Pipeline",
    "Progress",
    "Prompt",
    "SidebandError",
    "Status",
    "StatusUpdate",
    "Step",
    "Subscription",
    "Summarize",
    "Task",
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
]
