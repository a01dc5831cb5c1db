"""The part of `AsyncClient` that is about claims, tasks, capabilities, alerts and waits."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import TypedDict, Unpack

from ._connection import PATIENCE, RETRY_PAUSE, Connection, segment
from ._json import Json, listed, parse
from .errors import SidebandError
from .records import Alert, Awaited, Capability, Claim, Offer, TaskRecord, Wait
from .results import Accepted, Behind

# The gateway's limit for one request.
_LONGEST_WAIT = 60.0


class ClaimOptions(TypedDict, total=False):
    """The terms of a claim."""

    reason: str
    """What those who are refused are told."""
    shared: bool
    """Others may hold it too, if they also share."""
    seconds: int | None
    """How long to hold it; if absent, for as long as I live."""
    repository: str
    """Tells apart a team's repositories; if absent, any."""


class Coordination:
    _connection: Connection

    # Claims

    async def claim(
        self, paths: str | Sequence[str], *, queue: bool = False, **options: Unpack[ClaimOptions]
    ) -> Accepted:
        """Claims all of some paths, globs or resources, or none. If one is held, `queue` queues instead of failing."""
        return await self._act("claim", {"paths": listed(paths), "queue": queue, **options})

    async def release(
        self,
        paths: str | Sequence[str] | None = None,
        *,
        claim: int | None = None,
        repository: str = "",
        holder: str | None = None,
        branch: str = "",
        commit: str = "",
    ) -> Accepted:
        """Gives up these paths or all, held or queued: only those of `claim`, or those of a `holder` in my charge.

        `branch` and `commit` tell the next editor where my work on them is.
        """
        chosen = {"released": _named_or_all(paths), "claim": claim, "repository": repository, "holder": holder}
        return await self._act("release", chosen | {"branch": branch, "commit": commit})

    async def claims(self) -> list[Claim]:
        """Every claim, held or queued, oldest first."""
        return [parse(Claim, claim) for claim in await self._connection.get("/v1/claims")]

    async def handovers(self, paths: str | Sequence[str], *, repository: str = "") -> list[Behind]:
        """The commits at which others last released these paths."""
        answer = await self._connection.post("/v1/handovers", {"files": listed(paths), "repository": repository})
        return [parse(Behind, behind) for behind in answer]

    # Tasks

    async def add_task(
        self,
        goal: str,
        *,
        assignee: str | None = None,
        capability: str | None = None,
        input: object = None,
        after: Sequence[int] = (),
        priority: int = 0,
        gate: bool = False,
        reuse: bool = False,
        key: str | None = None,
    ) -> Accepted:
        """Adds a task for a member below me, for the best agent with a capability, or else for my pool.

        It starts once the tasks in `after` are accepted and, with `gate`, a human has approved it. With `reuse`, a
        result in memory makes it done at once, and it goes to an agent only if that is rejected.
        """
        task = {"goal": goal, "assignee": assignee, "capability": capability, "input": input, "reuse": reuse}
        return await self._act("add_task", task | {"after": list(after), "priority": priority, "gate": gate}, key)

    async def take_task(self, id: int | None = None, *, key: str | None = None) -> Accepted:
        """Takes this task, or the most urgent that I may. The result has its id."""
        return await self._act("change_task", {"task": id, "step": "take"}, key)

    async def finish_task(
        self, id: int, note: str = "", *, output: object = None, confidence: float | None = None
    ) -> Accepted:
        """Hands in my task as done, for its supervisor to accept."""
        return await self._change_task(id, "done", note=note, output=output, confidence=confidence)

    async def drop_task(self, id: int, note: str = "") -> Accepted:
        """Gives my task back."""
        return await self._change_task(id, "drop", note=note)

    async def accept_task(self, id: int, note: str = "") -> Accepted:
        """Accepts a result, which releases the tasks that come after it."""
        return await self._change_task(id, "accept", note=note)

    async def reject_task(self, id: int, note: str = "") -> Accepted:
        """Sends a result back to its worker."""
        return await self._change_task(id, "reject", note=note)

    async def cancel_task(self, id: int, note: str = "") -> Accepted:
        """Ends a task without a result."""
        return await self._change_task(id, "cancel", note=note)

    async def set_task(
        self, id: int, *, assignee: str | None = None, priority: int | None = None, after: Sequence[int] | None = None
    ) -> Accepted:
        """Changes what is given. An empty `assignee` puts the task in the pool."""
        after = None if after is None else list(after)
        return await self._change_task(id, "set", assignee=assignee, priority=priority, after=after)

    async def approve_task(self, id: int, note: str = "") -> Accepted:
        """As a human, opens a gate."""
        return await self._change_task(id, "approve", note=note)

    async def deny_task(self, id: int, note: str = "") -> Accepted:
        """As a human, refuses a gate."""
        return await self._change_task(id, "deny", note=note)

    async def tasks(self, *, all: bool = False) -> list[TaskRecord]:
        """The open tasks that I may see, oldest first; with `all`, also the latest that are finished."""
        return [parse(TaskRecord, task) for task in await self._connection.get("/v1/tasks", {"all": all})]

    async def task_by_id(self, id: int) -> TaskRecord:
        return parse(TaskRecord, await self._connection.get(f"/v1/tasks/{segment(id)}"))

    # Capabilities

    async def announce(self, *capabilities: Capability | str) -> Accepted:
        """Adds to what I offer, replacing capabilities of the same names."""
        offered = [asdict(Capability(one) if isinstance(one, str) else one) for one in capabilities]
        return await self._act("announce", {"capabilities": offered})

    async def withdraw(self, *names: str) -> Accepted:
        """Stops offering capabilities that I announced."""
        return await self._act("announce", {"capabilities": [], "withdrawn": names})

    async def capabilities(self) -> list[Offer]:
        """What each member offers."""
        return [parse(Offer, offer) for offer in await self._connection.get("/v1/capabilities")]

    # Alerts

    async def resolve(self, id: int) -> Accepted:
        """Ends an alert, named by its id or by that of one of its messages."""
        return await self._act("change_alert", {"alert": id, "step": "resolve"})

    async def escalate(self, id: int) -> Accepted:
        """Makes an alert critical, and sends it to the next member above me."""
        return await self._act("change_alert", {"alert": id, "step": "escalate"})

    async def silence(self, keys: str, seconds: int) -> Accepted:
        """Keeps alerts from me and from those in my charge. In `keys`, `*` is any text; 0 seconds ends a silence."""
        return await self._act("silence", {"keys": keys, "seconds": seconds})

    async def alerts(self, *, all: bool = False) -> list[Alert]:
        """The open alerts that I may see, oldest first; with `all`, also the latest that are resolved."""
        return [parse(Alert, alert) for alert in await self._connection.get("/v1/alerts", {"all": all})]

    async def spend(self, amount: float, unit: str, *, key: str | None = None) -> Accepted:
        """Counts towards the team's budgets in this unit."""
        return await self._act("spend", {"amount": amount, "unit": unit}, key)

    # Pausing and waiting

    async def pause(self, agents: str | Sequence[str] | None = None, *, reason: str = "") -> Accepted:
        """As a human, has the tool calls of these agents refused, or of all in my charge."""
        return await self._act("pause", {"paused": True, "agents": _named_or_all(agents), "reason": reason})

    async def resume(self, agents: str | Sequence[str] | None = None, *, reason: str = "") -> Accepted:
        """As a human, lets these agents go on, or all in my charge."""
        return await self._act("pause", {"paused": False, "agents": _named_or_all(agents), "reason": reason})

    async def wait(self, id: int, seconds: float = math.inf) -> Awaited:
        """Waits, through any outage, until my ask is answered, my claim granted or a task finished.

        After `seconds` it gives the settlement `open`, or fails if the outage still lasts.
        """
        path, deadline = f"/v1/waits/{segment(id)}", time.monotonic() + seconds
        while True:
            wait = round(max(0.0, min(deadline - time.monotonic(), _LONGEST_WAIT)), 3)
            try:
                answer = await self._connection.request("POST", path, {"wait": wait}, patience=PATIENCE + wait)
            except SidebandError as error:
                if not error.is_transient or time.monotonic() >= deadline:
                    raise
                await asyncio.sleep(RETRY_PAUSE)
            else:
                awaited = parse(Awaited, answer)
                if awaited.settlement != "open" or wait < _LONGEST_WAIT:
                    return awaited

    async def waits(self) -> list[Wait]:
        """Who waits for whom now, where I or someone in my charge is one of the two."""
        return [parse(Wait, wait) for wait in await self._connection.get("/v1/waits")]

    async def _change_task(self, id: int, step: str, **details: object) -> Accepted:
        return await self._act("change_task", {"task": id, "step": step, **details})

    async def _act(self, action: str, fields: Json, key: str | None = None) -> Accepted:
        return await self._connection.command("/v1/commands", {action: fields}, key)


def _named_or_all(names: str | Sequence[str] | None) -> list[str]:
    """The gateway takes an empty list for all, which a list that only happens to be empty does not mean."""
    if names is not None and not names:
        raise SidebandError("invalid", "nothing is named; to mean all, leave the argument out")
    return listed(names or ())
