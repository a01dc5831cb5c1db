"""What a gateway answers. Times are milliseconds since the Unix epoch."""

from dataclasses import dataclass, field
from typing import Any, Literal

Verb = Literal["direct", "report", "pair", "consult", "tell", "alert", "post", "reply"]
Kind = Literal["upstream", "downstream", "lateral", "peer", "alert", "channel"]
Severity = Literal["info", "warning", "critical"]
Tier = Literal["heartbeat", "milestone", "blocker"]
Presence = Literal["working", "idle", "blocked", "stuck", "offline"]
Moment = Literal["busy", "before_tool", "start", "compacted", "boundary", "stop", "idle"]


@dataclass(frozen=True, slots=True)
class Accepted:
    """A command that is in the journal. The notice is what its sender should know, such as that a claim is queued.

    When `id` is that of an older alert, claim or task, `seq` is the command's own entry.
    """

    id: int
    notice: str | None = None
    seq: int | None = None


@dataclass(frozen=True, slots=True)
class Part:
    """The place of a message in a long text. `number` counts from 1, and is `None` on the closing summary."""

    series: str
    number: int | None
    total: int


@dataclass(frozen=True, slots=True)
class AlertMark:
    """The alert that a message is about, and how it stands."""

    id: int
    count: int
    resolved: bool


@dataclass(frozen=True, slots=True)
class Message:
    """The router sets `id`, `kind`, `sender`, `to` and `at`; no sender can. `sequence` counts a channel's posts.

    With a `reference`, `text` is only a preview of that object; the client's `whole_text` gives all of it.
    """

    id: int
    kind: Kind
    verb: Verb
    sender: str = field(metadata={"json": "from"})
    to: list[str]
    text: str
    at: int
    expects: Literal["nothing", "ack", "reply"]
    reply_to: int | None
    channel: str | None
    event_type: str | None
    target_agents: list[str]
    payload: Any
    severity: Severity | None
    alert_key: str | None
    sequence: int | None
    part: Part | None = field(metadata={"of": Part})
    within: int | None = field(metadata={"json": "within_seconds"})
    task: int | None
    alert: AlertMark | None = field(metadata={"of": AlertMark})
    reference: str | None = None
    traceparent: str | None = None


@dataclass(frozen=True, slots=True)
class Inbox:
    """Unread mail, most urgent first. With a budget, `text` frames it for a model and `more` counts the rest."""

    messages: list[Message] = field(metadata={"of": Message})
    more: int
    text: str | None


@dataclass(frozen=True, slots=True)
class Progress:
    """How far a message has come with one recipient, why it may stay unread, and whether its answer is missing."""

    member: str
    stage: Literal["stored", "shown", "acknowledged", "answered"]
    notice: str | None = None
    missing: bool = False


@dataclass(frozen=True, slots=True)
class Notice:
    """News about delivery. It is not mail, and wakes nobody."""

    id: int
    at: int
    about: str
    trouble: Literal["unread", "overflow"]
    to: list[str]
    text: str


@dataclass(frozen=True, slots=True)
class Behind:
    """A warning that holds only for a clone without this commit."""

    commit: str
    text: str


@dataclass(frozen=True, slots=True)
class Heard:
    """Text for a model, empty if there is no news. Once it is in the context, mark `ids` as shown.

    Before a tool, `refusal` says why it must not run, and `behind` has the commits that its edits should build on.
    """

    text: str
    ids: list[int]
    wakes: bool
    refusal: str | None = None
    behind: list[Behind] = field(default_factory=list, metadata={"of": Behind})


@dataclass(frozen=True, slots=True)
class Status:
    """Where a member stands. `tier` and `change` describe the change that made this version."""

    agent: str
    version: int
    updated_at: int
    tier: Tier
    change: str
    presence: Presence
    wakeable: bool
    run_id: str
    current_goal: str
    progress: str
    current_action: str
    next_intent: str
    blockers: list[str]
    key_findings: list[str]
    confidence: float | None
    artifact_pointer: str
    resources_held: list[str]
    resources_awaited: list[str]
    completion: float | None
    finish_at: int | None
    stated: list[str]


@dataclass(frozen=True, slots=True)
class BoardRow(Status):
    """A status, with the member's last sign of life, who waits for it and who has paused it."""

    seen_at: int
    awaited_by: list[str]
    bottleneck: str | None
    notices: list[str]
    paused_by: str | None


@dataclass(frozen=True, slots=True)
class Identity:
    """The member that a token belongs to."""

    team: str
    name: str
    kind: Literal["agent", "human"]
    role: str
    duties: list[str]
    inputs: list[str]
    outputs: list[str]
    supervisor: str | None
    owners: list[str]
    groups: list[str]
    capabilities: list[str]
    channels: list[str]
    spawned: bool
    read_only: bool


@dataclass(frozen=True, slots=True)
class Token:
    team: str
    member: str
    token: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool for a model. `input_schema` is a JSON Schema."""

    name: str
    description: str
    input_schema: dict[str, Any] = field(metadata={"json": "inputSchema"})
    annotations: dict[str, Any]
