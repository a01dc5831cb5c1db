"""A piece of work whose start and end the team hears of."""

import functools
import inspect
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import Self, cast

from .steps import Finish, Prompt, Step


class OpenTasks:
    """A member's tasks under way. It is idle only once all have ended."""

    def __init__(self, broadcast: Callable[[Sequence[Step]], None]) -> None:
        self._broadcast = broadcast
        self._tasks: list[Task] = []
        self._lock = threading.RLock()

    def start(self, task: Task) -> None:
        with self._lock:
            self._tasks.append(task)
            self._broadcast([Prompt(task.goal)])

    def end(self, task: Task, finish: Finish) -> None:
        with self._lock:
            self._tasks.remove(task)
            self._broadcast([finish, Prompt(self._tasks[-1].goal)] if self._tasks else [finish])


class Task:
    """A context manager and a decorator that broadcasts a start, and then a finish or an error.

    It never waits for Sideband and never fails because of it. Set `summary` to give the finish its closing words.
    """

    def __init__(self, goal: str, open_tasks: OpenTasks) -> None:
        self.goal = goal
        self.summary = ""
        self._open_tasks = open_tasks

    def __enter__(self) -> Self:
        self._open_tasks.start(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        summary = self.summary if error is None else "".join(traceback.format_exception_only(error)).strip()
        self._open_tasks.end(self, Finish(summary, failed=error is not None))

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.__exit__(kind, error, trace)

    def __call__[**P, T](self, function: Callable[P, T]) -> Callable[P, T]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator returns before its work is done; use `with client.task(...)` inside it")

        if inspect.iscoroutinefunction(function):

            @functools.wraps(function)
            async def awaited(*args: P.args, **kwargs: P.kwargs) -> object:
                with Task(self.goal, self._open_tasks):
                    return await function(*args, **kwargs)

            return cast(Callable[P, T], awaited)

        @functools.wraps(function)
        def called(*args: P.args, **kwargs: P.kwargs) -> T:
            with Task(self.goal, self._open_tasks):
                return function(*args, **kwargs)

        return called
