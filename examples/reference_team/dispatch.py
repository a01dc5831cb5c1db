"""Both ends of a task that is dispatched by capability."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from sideband import AsyncClient, Capability, SidebandError, TaskRecord

PATIENCE = 300
_FAILED = {"failed": True}

log = logging.getLogger(__name__)


class TaskFailed(RuntimeError):
    pass


@dataclass(frozen=True)
class Result:
    note: str = ""
    output: object = None


Work = Callable[[TaskRecord], Awaitable[Result]]


async def delegate(
    me: AsyncClient, capability: Capability, goal: str, input: object = None, *, reuse: bool = False
) -> TaskRecord:
    """Has a task done, and accepts it. A failure is cancelled instead, so that it never becomes memory."""
    id = (await me.add_task(goal, capability=capability.name, input=input, reuse=reuse)).id
    task = await me.task_by_id(id) if reuse else None
    if task is None or task.state != "done":
        await me.wait(id, PATIENCE)
        task = await me.task_by_id(id)
    if task.state == "done" and task.output != _FAILED:
        await me.accept_task(id)
        return task
    if task.state == "cancelled":
        raise TaskFailed(f"{capability.name} was cancelled: {task.note}")
    await me.cancel_task(id)
    cause = task.note if task.state == "done" else f"it is still {task.state} after {PATIENCE} s"
    raise TaskFailed(f"{capability.name} failed: {cause}")


async def serve(me: AsyncClient, capability: Capability, work: Work) -> None:
    """Offers a capability and does its tasks, one at a time, until it is cancelled."""
    if capability.output_schema:
        capability = replace(capability, output_schema={"anyOf": [capability.output_schema, {"const": _FAILED}]})
    name = (await me.me()).name
    async with me.awareness(capabilities=[capability]), me.subscribe() as mail:
        async for message in mail:
            if message.kind == "upstream" and message.task is not None:
                task = await me.task_by_id(message.task)
                if task.assignee == name and task.state in ("assigned", "taken"):
                    await _carry_out(me, task, work)
            # Only now, so that an agent that dies at work hears of the task again.
            await me.mark_shown([message.id])


async def _carry_out(me: AsyncClient, task: TaskRecord, work: Work) -> None:
    try:
        await me.take_task(task.id)
        result = await work(task)
        await me.finish_task(task.id, result.note, output=result.output)
    except (RuntimeError, ValueError, SidebandError) as error:
        log.warning("task %d failed: %r", task.id, error)
        # The task may have been cancelled meanwhile.
        with suppress(SidebandError):
            await me.finish_task(task.id, str(error), output=_FAILED)
