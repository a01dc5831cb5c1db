"""Both ends of a task that is dispatched by capability."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sideband import AsyncClient, Capability, Message, SidebandError

from .mailbox import Mailbox

PATIENCE = 300
_SOON = 5
_FAILED = {"failed": True}

log = logging.getLogger(__name__)


class TaskFailed(RuntimeError):
    pass


@dataclass(frozen=True)
class Order:
    """A task as its worker gets it. `mail` is the worker's own, for the results of what it delegates."""

    id: int
    goal: str
    input: Any
    mail: Mailbox


@dataclass(frozen=True)
class Result:
    note: str = ""
    output: object = None


@dataclass(frozen=True)
class Done:
    """A task as its supervisor gets it back. `reused` is the memory unit that its result is from, if any."""

    goal: str
    input: Any
    note: str
    output: Any
    reused: int | None = None


Work = Callable[[Order], Awaitable[Result]]


def heading(letter: Message) -> str:
    """The router's line about a task, with which each letter about it starts, except the one that assigns it."""
    return letter.text.partition("\n")[0] if letter.text.startswith(f"Task {letter.task} (") else ""


async def delegate(
    me: AsyncClient,
    capability: Capability,
    goal: str,
    input: object = None,
    *,
    reuse: bool = False,
    mail: Mailbox | None = None,
) -> Done:
    """Has a task done, and accepts it. A failure is cancelled instead, so that it never becomes memory.

    With `mail`, the result is read from the worker's report. Otherwise it is fetched.
    """
    id = (await me.add_task(goal, capability=capability.name, input=input, reuse=reuse)).id
    letter = await _until_settled(me, id, mail)
    if letter and letter.verb == "report":
        state, done = "done", Done(goal, input, letter.text.partition("\n")[2], letter.payload)
    else:
        # The letter about a result from memory does not carry it.
        task = await me.task_by_id(id)
        state, done = task.state, Done(task.goal, task.input, task.note, task.output, task.reused)
    if state == "done" and done.output != _FAILED:
        await me.accept_task(id)
        return done
    if state == "cancelled":
        raise TaskFailed(f"{capability.name} was cancelled: {done.note}")
    await me.cancel_task(id)
    cause = done.note if state == "done" else f"it is still {state} after {PATIENCE} s"
    raise TaskFailed(f"{capability.name} failed: {cause}")


async def _until_settled(me: AsyncClient, id: int, mail: Mailbox | None) -> Message | None:
    """Waits for a task of mine, and gives any letter that says that it is done."""

    def is_done(letter: Message) -> bool:
        return letter.task == id and letter.expects == "ack"

    if mail and (letter := await mail.find(is_done, _SOON)):
        return letter
    # No letter would tell of a cancellation from above.
    is_fulfilled = (await me.wait(id, PATIENCE)).settlement == "fulfilled"
    return await mail.find(is_done, _SOON) if mail and is_fulfilled else None


async def serve(me: AsyncClient, capability: Capability, work: Work) -> None:
    """Offers a capability and does its tasks, one at a time, until it is cancelled."""
    if capability.output_schema:
        capability = replace(capability, output_schema={"anyOf": [capability.output_schema, {"const": _FAILED}]})
    async with me.awareness(capabilities=[capability]), me.subscribe() as subscription:
        mail = Mailbox(subscription)
        while True:
            letter = await mail.next()
            if letter.task is not None and (letter.verb, letter.expects) == ("direct", "ack"):
                await _carry_out(me, await _order(me, letter.task, letter, mail), work)
            # Only now, so that an agent that dies at work hears of the task again.
            await me.mark_shown([letter.id])


async def _order(me: AsyncClient, id: int, letter: Message, mail: Mailbox) -> Order:
    if not heading(letter):
        return Order(id, letter.text, letter.payload, mail)
    # The letter about a rejected result has neither the whole goal nor the input.
    task = await me.task_by_id(id)
    return Order(id, task.goal, task.input, mail)


async def _carry_out(me: AsyncClient, task: Order, work: Work) -> None:
    try:
        # This is refused if the task has gone elsewhere since its letter was sent.
        await me.take_task(task.id)
        result = await work(task)
        await me.finish_task(task.id, result.note, output=result.output)
    except (RuntimeError, ValueError, SidebandError) as error:
        log.warning("task %d failed: %r", task.id, error)
        # The task may have been cancelled meanwhile.
        with suppress(SidebandError):
            await me.finish_task(task.id, str(error), output=_FAILED)
