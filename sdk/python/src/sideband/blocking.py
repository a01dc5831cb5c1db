"""The client and its streams without `await`. Each is its async twin, run on a background thread."""

import atexit
import functools
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Concatenate, Self, Unpack

from ._background import Background
from ._environment import url_and_token
from .audit import LogLine, LogOptions
from .awareness import AsyncAwareness
from .client import AsyncClient
from .coordination import ClaimOptions
from .drafts import Draft
from .errors import SidebandError
from .hold import Hold
from .pipeline import WINDOW, AsyncPipeline, Submitted
from .records import Capability
from .results import Accepted, Message
from .steps import Step, Summarize
from .subscription import AsyncSubscription
from .task import Task
from .view import Snapshot, TeamView


class _Blocking[A: (AsyncClient, AsyncSubscription, AsyncPipeline, AsyncAwareness)]:
    def __init__(self, twin: A, background: Background) -> None:
        self._twin: A = twin
        self._background = background
        background.run(twin.__aenter__())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._background.is_inherited:
            self._background.run(self._twin.close())


def _blocking[**P, T](
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: _Blocking[Any], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._background.run(method(self._twin, *args, **kwargs))

    return call


class Subscription(_Blocking[AsyncSubscription]):
    """An `AsyncSubscription` for one reading thread. Mail that has already arrived costs no change of thread."""

    @property
    def cursor(self) -> int:
        """The id of the last message given out."""
        return self._twin.cursor

    def next(self, timeout: float | None = None) -> Message:
        """Waits for a message through any outage, unless the token no longer holds."""
        if not self._twin._buffer:
            self._background.run(self._twin._fill(timeout))
        return self._twin._pop()

    def batch(self, timeout: float | None = None) -> list[Message]:
        """The next message, and all that have already arrived behind it."""
        return [self.next(timeout), *self._twin._pop_all()]

    def __iter__(self) -> Iterator[Message]:
        try:
            while True:
                yield self.next()
        except SidebandError:
            if not self._twin._is_closed:
                raise


class Pipeline(_Blocking[AsyncPipeline]):
    """An `AsyncPipeline`. Leaving its `with` block normally waits for every verdict; `close` gives up on them."""

    def __init__(self, twin: AsyncPipeline, background: Background) -> None:
        super().__init__(twin, background)
        self._window = threading.Semaphore(WINDOW)

    def submit(self, draft: Draft) -> Future[Accepted]:
        """Queues a message and gives its future verdict. It waits only while too many have no verdict yet."""
        self._background.check_may_wait()
        frame = self._twin._frame(draft)
        self._window.acquire()
        verdict: Future[Accepted] = Future()
        self._background.loop.call_soon_threadsafe(self._twin._enqueue, Submitted(frame, verdict, self._window.release))
        return verdict

    flush = _blocking(AsyncPipeline.flush)

    def __exit__(self, *error: object) -> None:
        self._background.run(self._twin.__aexit__(*error))


class Awareness(_Blocking[AsyncAwareness], TeamView):
    """An `AsyncAwareness`, which any thread may read."""

    changed = _blocking(AsyncAwareness.changed)
    wait_until = _blocking(AsyncAwareness.wait_until)

    def _snapshot(self) -> Snapshot:
        return self._twin._snapshot()


class Client(_Blocking[AsyncClient]):
    """An `AsyncClient` that blocks, and that threads may share. If it is still open at exit, it is closed then."""

    def __init__(
        self, url: str, token: str, *, summarize: Summarize | None = None, capabilities: Sequence[Capability | str] = ()
    ) -> None:
        super().__init__(AsyncClient(url, token, summarize=summarize, capabilities=capabilities), Background.shared())
        atexit.register(self.close)

    @classmethod
    def from_env(cls, *, summarize: Summarize | None = None, capabilities: Sequence[Capability | str] = ()) -> Self:
        """The member in the file at `SIDEBAND_PROFILE`, or else that of `SIDEBAND_TOKEN` at `SIDEBAND_URL`."""
        return cls(*url_and_token(), summarize=summarize, capabilities=capabilities)

    def __repr__(self) -> str:
        return f"<Client of {self.url}>"

    def close(self) -> None:
        """Closes its streams, and gives the last broadcasts a moment to leave."""
        atexit.unregister(self.close)
        super().close()

    @property
    def url(self) -> str:
        return self._twin.url

    @property
    def seen(self) -> int:
        """The last journal entry that this client knows of."""
        return self._twin.seen

    def see(self, seq: int) -> None:
        """Makes later requests wait for entry `seq`, such as one that another client wrote."""
        self._background.run(_call(self._twin.see, seq))

    def broadcast(self, *steps: Step) -> None:
        """Publishes activity in the background. It never waits or fails: in an outage the activity is dropped."""
        self._twin.broadcast(*steps)

    def task(self, goal: str) -> Task:
        """A context manager or decorator that broadcasts the start of some work, and its finish or error."""
        return self._twin.task(goal)

    def subscribe(self, cursor: int = 0) -> Subscription:
        """My unread mail with ids above `cursor`, pushed as it arrives."""
        return Subscription(self._background.run(_call(self._twin.subscribe, cursor)), self._background)

    def pipeline(self) -> Pipeline:
        """A way to send without waiting for each verdict."""
        return Pipeline(self._background.run(_call(self._twin.pipeline)), self._background)

    def awareness(self, *, capabilities: Sequence[Capability | str] = ()) -> Awareness:
        """A local view of the team, which also keeps me online. Opening it announces `capabilities`."""
        return Awareness(self._background.run(_call(self._twin.awareness, capabilities=capabilities)), self._background)

    def log(self, **options: Unpack[LogOptions]) -> Generator[LogLine]:
        """What I may see of the audit trail, oldest first."""
        # The background loop closes an async generator that is dropped, so leaving early ends the request.
        batches = self._twin._log_batches(options)
        while (batch := self._background.run(_next(batches))) is not None:
            yield from batch

    @contextmanager
    def claiming(
        self, paths: str | Sequence[str], *, wait: float = 0, **options: Unpack[ClaimOptions]
    ) -> Iterator[Hold]:
        """Holds a claim for a block, after queueing for up to `wait` seconds. If it is not granted: `conflict`."""
        hold = Hold(self._twin)
        try:
            self._background.run(hold._take(paths, wait, options))
            yield hold
        finally:
            self._background.run(hold._release())

    me = _blocking(AsyncClient.me)
    send = _blocking(AsyncClient.send)
    direct = _blocking(AsyncClient.direct)
    report = _blocking(AsyncClient.report)
    pair = _blocking(AsyncClient.pair)
    consult = _blocking(AsyncClient.consult)
    tell = _blocking(AsyncClient.tell)
    reply = _blocking(AsyncClient.reply)
    post = _blocking(AsyncClient.post)
    alert = _blocking(AsyncClient.alert)
    ack = _blocking(AsyncClient.ack)
    receipts = _blocking(AsyncClient.receipts)
    inbox = _blocking(AsyncClient.inbox)
    mark_shown = _blocking(AsyncClient.mark_shown)
    set_status = _blocking(AsyncClient.set_status)
    publish = _blocking(AsyncClient.publish)
    board = _blocking(AsyncClient.board)
    history = _blocking(AsyncClient.history)
    watch = _blocking(AsyncClient.watch)
    watches = _blocking(AsyncClient.watches)
    hear = _blocking(AsyncClient.hear)
    brief = _blocking(AsyncClient.brief)
    team_block = _blocking(AsyncClient.team_block)
    tools = _blocking(AsyncClient.tools)
    call_tool = _blocking(AsyncClient.call_tool)
    remember = _blocking(AsyncClient.remember)
    remember_all = _blocking(AsyncClient.remember_all)
    recall = _blocking(AsyncClient.recall)
    reuse = _blocking(AsyncClient.reuse)
    encode = _blocking(AsyncClient.encode)
    unit = _blocking(AsyncClient.unit)
    rate = _blocking(AsyncClient.rate)
    forget = _blocking(AsyncClient.forget)
    put = _blocking(AsyncClient.put)
    get = _blocking(AsyncClient.get)
    download = _blocking(AsyncClient.download)
    whole_text = _blocking(AsyncClient.whole_text)
    put_tensor = _blocking(AsyncClient.put_tensor)
    get_tensor = _blocking(AsyncClient.get_tensor)
    why = _blocking(AsyncClient.why)
    spawn = _blocking(AsyncClient.spawn)
    retire = _blocking(AsyncClient.retire)
    claim = _blocking(AsyncClient.claim)
    release = _blocking(AsyncClient.release)
    claims = _blocking(AsyncClient.claims)
    handovers = _blocking(AsyncClient.handovers)
    add_task = _blocking(AsyncClient.add_task)
    take_task = _blocking(AsyncClient.take_task)
    finish_task = _blocking(AsyncClient.finish_task)
    drop_task = _blocking(AsyncClient.drop_task)
    accept_task = _blocking(AsyncClient.accept_task)
    reject_task = _blocking(AsyncClient.reject_task)
    cancel_task = _blocking(AsyncClient.cancel_task)
    set_task = _blocking(AsyncClient.set_task)
    approve_task = _blocking(AsyncClient.approve_task)
    deny_task = _blocking(AsyncClient.deny_task)
    tasks = _blocking(AsyncClient.tasks)
    task_by_id = _blocking(AsyncClient.task_by_id)
    announce = _blocking(AsyncClient.announce)
    withdraw = _blocking(AsyncClient.withdraw)
    capabilities = _blocking(AsyncClient.capabilities)
    resolve = _blocking(AsyncClient.resolve)
    escalate = _blocking(AsyncClient.escalate)
    silence = _blocking(AsyncClient.silence)
    alerts = _blocking(AsyncClient.alerts)
    spend = _blocking(AsyncClient.spend)
    pause = _blocking(AsyncClient.pause)
    resume = _blocking(AsyncClient.resume)
    wait = _blocking(AsyncClient.wait)
    waits = _blocking(AsyncClient.waits)


async def _next[T](items: AsyncIterator[T]) -> T | None:
    return await anext(items, None)


async def _call[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A plain call as work for the background thread, which alone may change the client."""
    return function(*args, **kwargs)
