"""Everything that a member can do, each written once. `blocking` makes the same of it without `await`."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Self, Unpack
from weakref import WeakSet

from ._closing import Closing
from ._connection import PATIENCE, SMALLEST_SIZE_LIMIT, Connection, new_key, segment
from ._environment import url_and_token
from ._json import Json, encode, listed, parse
from ._publisher import Publisher
from ._stream import Stream
from .audit import Audit
from .awareness import AsyncAwareness
from .coordination import ClaimOptions, Coordination
from .drafts import Draft, Options
from .errors import SidebandError
from .hold import Hold
from .memory import MEMORY_PATIENCE, Memory
from .pipeline import AsyncPipeline
from .records import Capability
from .results import (
    Accepted,
    BoardRow,
    Heard,
    Identity,
    Inbox,
    Kind,
    Moment,
    Progress,
    Severity,
    Status,
    Tier,
    Token,
    Tool,
)
from .steps import StatusUpdate, Step, Summarize
from .subscription import AsyncSubscription
from .task import OpenTasks, Task
from .tensors import Tensors

# A new member's topics are made before the answer.
_SPAWN_PATIENCE = 360.0
_IDS_PER_REQUEST = 10_000
# Of a text, however JSON escapes it.
_CHARS_IN_ANY_COMMAND = 128 << 10


class AsyncClient(Coordination, Memory, Tensors, Audit, Closing):
    """A connection to a gateway under one token, for use on one event loop. It always reads its own writes.

    With `summarize`, that function words my status instead of the server's rules. It is given each batch of raw
    activity, which then stays on this host; only what it returns is published, with my presence.

    Entering its `async with` block announces `capabilities`.
    """

    def __init__(
        self, url: str, token: str, *, summarize: Summarize | None = None, capabilities: Sequence[Capability | str] = ()
    ) -> None:
        self._connection = Connection(url, token)
        self._publisher = Publisher(self._connection, summarize)
        self._open_tasks = OpenTasks(self._publisher.broadcast)
        self._streams: WeakSet[Stream] = WeakSet()
        self._capabilities = capabilities

    @classmethod
    def from_env(cls, *, summarize: Summarize | None = None, capabilities: Sequence[Capability | str] = ()) -> Self:
        """The member in the file at `SIDEBAND_PROFILE`, or else that of `SIDEBAND_TOKEN` at `SIDEBAND_URL`."""
        return cls(*url_and_token(), summarize=summarize, capabilities=capabilities)

    def __repr__(self) -> str:
        return f"<AsyncClient of {self.url}>"

    async def close(self) -> None:
        """Closes its streams, and gives the last broadcasts a moment to leave."""
        try:
            await asyncio.gather(*(stream.close() for stream in self._streams), self._publisher.close())
        finally:
            await self._connection.close()

    @property
    def url(self) -> str:
        return self._connection.url

    @property
    def seen(self) -> int:
        """The last journal entry that this client knows of."""
        return self._connection.seen

    def see(self, seq: int) -> None:
        """Makes later requests wait for entry `seq`, such as one that another client wrote."""
        self._connection.see(seq)

    async def me(self) -> Identity:
        identity = await self._connection.get("/v1/me")
        return parse(Identity, identity | identity.get("member", {}))

    # Sending

    async def send(self, draft: Draft) -> Accepted:
        """Sends a message, after the parts of any long text, and returns once it is in the journal.

        A text above the team's threshold arrives as a preview and a reference.
        """
        if not draft.long_text:
            return await self._connection.command("/v1/messages", await self._fitted(draft), draft.key)
        key = draft.key or new_key()
        *parts, summary = replace(draft, key=key).in_parts()
        try:
            for part in parts:
                await self.send(part)
        except SidebandError as error:
            if not error.is_transient:
                raise
            # The part's own key is of no use to a caller, who can only repeat the whole.
            cause = f"{self.url} may have only some of the parts; it is safe to retry with the key {key}"
            raise SidebandError("unknown", cause) from None
        return await self.send(summary)

    async def direct(self, to: str, text: str, **options: Unpack[Options]) -> Accepted:
        """Gives a goal or a task to a member below me."""
        return await self.send(Draft("direct", text, to=to, **options))

    async def report(self, text: str, **options: Unpack[Options]) -> Accepted:
        """Gives my supervisor a result, a blocker or a question."""
        return await self.send(Draft("report", text, **options))

    async def pair(self, to: str, text: str, **options: Unpack[Options]) -> Accepted:
        """As a human, tells an agent that I own how to work."""
        return await self.send(Draft("pair", text, to=to, **options))

    async def consult(self, text: str, *, to: str | Sequence[str] = (), **options: Unpack[Options]) -> Accepted:
        """Asks or informs my human owners, or those named."""
        return await self.send(Draft("consult", text, to=to, **options))

    async def tell(self, to: str, text: str, **options: Unpack[Options]) -> Accepted:
        """Asks or informs a member who is neither above nor below me."""
        return await self.send(Draft("tell", text, to=to, **options))

    async def reply(self, id: int, text: str, **options: Unpack[Options]) -> Accepted:
        """Answers a message, back along its own relationship."""
        return await self.send(Draft("reply", text, reply_to=id, **options))

    async def post(
        self,
        channel: str,
        text: str,
        *,
        event_type: str | None = None,
        to: str | Sequence[str] = (),
        **options: Unpack[Options],
    ) -> Accepted:
        """Posts to a shared channel, singling out the members in `to`."""
        return await self.send(Draft("post", text, channel=channel, event_type=event_type, to=to, **options))

    async def alert(
        self,
        text: str,
        *,
        severity: Severity | None = None,
        alert_key: str | None = None,
        to: str | Sequence[str] = (),
        **options: Unpack[Options],
    ) -> Accepted:
        """Alerts my supervisor, or those named, to a fact. `alert_key` says what it is about."""
        return await self.send(Draft("alert", text, severity=severity, alert_key=alert_key, to=to, **options))

    async def ack(self, id: int) -> Accepted:
        """Acknowledges a message that I received."""
        return await self._connection.command(f"/v1/messages/{segment(id)}/ack")

    async def receipts(self, id: int) -> list[Progress]:
        """How far a message that I sent has come with each recipient."""
        return [parse(Progress, one) for one in await self._connection.get(f"/v1/messages/{segment(id)}/receipts")]

    def pipeline(self) -> AsyncPipeline:
        """A way to send without waiting for each verdict."""
        return self._keep(AsyncPipeline(self._connection))

    # Receiving

    async def inbox(
        self,
        *,
        wait: float = 0,
        kind: Kind | None = None,
        budget: int | None = None,
        waking: bool = False,
        peek: bool = False,
    ) -> Inbox:
        """My unread mail. Handle it, then call `mark_shown`. Without `peek`, no other taker gets it for 5 s.

        It waits up to `wait` seconds for mail: with `waking`, for mail that is worth waking an idle agent for.
        """
        method, path = ("GET", "/v1/inbox") if peek else ("POST", "/v1/inbox/take")
        query = {"wait": wait, "kind": kind, "budget": budget, "waking": waking}
        return parse(Inbox, await self._connection.request(method, path, query, patience=PATIENCE + max(wait, 0)))

    async def mark_shown(self, ids: Iterable[int]) -> None:
        """Takes messages out of my unread mail, and notices off my list."""
        ids = list(ids)
        for start in range(0, len(ids), _IDS_PER_REQUEST):
            await self._connection.command("/v1/inbox/shown", {"ids": ids[start : start + _IDS_PER_REQUEST]})

    def subscribe(self, cursor: int = 0) -> AsyncSubscription:
        """My unread mail with ids above `cursor`, pushed as it arrives."""
        return self._keep(AsyncSubscription(self._connection, cursor))

    # Publishing what I do. All of it is masked first.

    async def set_status(self, **update: Unpack[StatusUpdate]) -> Status:
        """States my status, and returns it as the board now has it."""
        return await self.publish(update)

    async def publish(self, *steps: Step) -> Status:
        """Publishes activity, and returns the status that comes of it."""
        return await self._publisher.publish(steps)

    def broadcast(self, *steps: Step) -> None:
        """Publishes activity in the background. It never waits or fails: in an outage the activity is dropped."""
        self._publisher.broadcast(steps)

    def task(self, goal: str) -> Task:
        """A context manager or decorator that broadcasts the start of some work, and its finish or error."""
        return Task(goal, self._open_tasks)

    # Reading what the others do

    def awareness(self, *, capabilities: Sequence[Capability | str] = ()) -> AsyncAwareness:
        """A local view of the team, which also keeps me online. Opening it announces `capabilities`."""
        return self._keep(AsyncAwareness(self._connection, self._publisher, lambda: self._announce_any(capabilities)))

    async def board(self) -> list[BoardRow]:
        """Everyone's status."""
        return [parse(BoardRow, row) for row in await self._connection.get("/v1/board")]

    async def history(
        self, member: str, *, tier: Tier | None = None, before: int | None = None, limit: int | None = None
    ) -> list[Status]:
        """The latest versions of a member's status, oldest first: of at least `tier`, and below version `before`."""
        path, query = f"/v1/members/{segment(member)}/history", {"tier": tier, "before": before, "limit": limit}
        return [parse(Status, status) for status in await self._connection.get(path, query)]

    async def watch(self, target: str, tier: Tier | None = "milestone") -> Accepted:
        """Makes `hear` tell of a member, a group or `all` from this tier up, or with `None` stops."""
        return await self._connection.command("/v1/watches", {"target": target, "tier": tier})

    async def watches(self) -> dict[str, Tier]:
        """The members whose status reaches me unasked."""
        return dict(await self._connection.get("/v1/watches"))

    # Text and tools for a model. The gateway frames and budgets all of it.

    async def hear(
        self, moment: Moment = "boundary", *steps: Step, edits: str | Sequence[str] = (), repository: str = ""
    ) -> Heard:
        """Publishes activity, and gives what my model should be told now. Show it, then call `mark_shown`.

        At `before_tool`, `edits` are the files that the tool is to change, relative to the repository.
        """
        return await self._publisher.hear(moment, steps, {"files": listed(edits), "repository": repository})

    async def brief(self) -> str:
        """My role, the roster and my open items, in at most 700 tokens."""
        return str((await self._connection.get("/v1/brief"))["text"])

    async def team_block(self, budget: int | None = None) -> str:
        """My teammates' statuses as a block for a prompt, in at most `budget` tokens, or 700."""
        return str((await self._connection.get("/v1/team-block", {"budget": budget}))["text"])

    async def tools(self) -> list[Tool]:
        """The tools that my position allows."""
        return [parse(Tool, tool) for tool in await self._connection.get("/v1/tools")]

    async def call_tool(self, name: str, arguments: Mapping[str, object] | None = None) -> Heard:
        """Calls one of them. Give the model the text, then call `mark_shown`."""
        masked = await self._masked(name, arguments or {})
        return parse(Heard, await self._connection.post(f"/v1/tools/{segment(name)}", masked, MEMORY_PATIENCE))

    # Claims. The rest of coordination is inherited.

    @asynccontextmanager
    async def claiming(
        self, paths: str | Sequence[str], *, wait: float = 0, **options: Unpack[ClaimOptions]
    ) -> AsyncIterator[Hold]:
        """Holds a claim for a block, after queueing for up to `wait` seconds. If it is not granted: `conflict`."""
        hold = Hold(self)
        try:
            await hold._take(paths, wait, options)
            yield hold
        finally:
            await hold._release()

    # Workers

    async def spawn(self, name: str, role: str) -> Token:
        """Adds an agent below me, and gives its token."""
        return parse(Token, await self._connection.post("/v1/members", {"name": name, "role": role}, _SPAWN_PATIENCE))

    async def retire(self, name: str) -> Accepted:
        """Removes a spawned agent below me."""
        return await self._connection.command(f"/v1/members/{segment(name)}/retire")

    async def _opened(self) -> None:
        self._connection.loop = asyncio.get_running_loop()
        await self._announce_any(self._capabilities)

    async def _fitted(self, draft: Draft) -> Json:
        """The message as one command. A text too large for that is put first."""
        message = draft.to_json()
        may_be_put = draft.reference is None and len(draft.text) > _CHARS_IN_ANY_COMMAND
        if may_be_put and (len(draft.text) > SMALLEST_SIZE_LIMIT or len(encode(message)) > SMALLEST_SIZE_LIMIT):
            return message | {"text": "", "reference": (await self.put(draft.text)).reference}
        return message

    async def _masked(self, tool: object, arguments: Mapping[str, object]) -> Json:
        """A status is masked like any activity, also when the tool `more` states it."""
        if tool == "more" and isinstance(inner := arguments.get("arguments"), Mapping):
            return {**arguments, "arguments": await self._masked(arguments.get("tool"), inner)}
        if tool != "status":
            return dict(arguments)
        await self._publisher.flush()
        return (await self._publisher.masker()).fields(dict(arguments))

    async def _announce_any(self, capabilities: Sequence[Capability | str]) -> None:
        if capabilities:
            await self.announce(*([capabilities] if isinstance(capabilities, str) else capabilities))

    def _keep[S: Stream](self, stream: S) -> S:
        self._streams.add(stream)
        return stream
