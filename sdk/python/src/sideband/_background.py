"""The thread on which blocking clients do their work, so that heartbeats go on while the caller computes."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, ClassVar


class Background:
    # Threads do not survive a fork, so each process has its own.
    _of_process: ClassVar[dict[int, Background]] = {}

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._pid = os.getpid()
        self._thread = threading.Thread(target=self.loop.run_forever, name="sideband", daemon=True)
        self._thread.start()

    @classmethod
    def shared(cls) -> Background:
        """Two first callers may each start one, which costs only an idle thread."""
        return cls._of_process.get(os.getpid()) or cls._of_process.setdefault(os.getpid(), cls())

    @property
    def is_inherited(self) -> bool:
        return self._pid != os.getpid()

    def check_may_wait(self) -> None:
        if self.is_inherited:
            raise RuntimeError("a client does not survive a fork; make a new one in this process")
        if threading.current_thread() is self._thread:
            raise RuntimeError("a blocking client cannot be used from its own callbacks or conditions")

    def run[T](self, work: Coroutine[Any, Any, T]) -> T:
        try:
            self.check_may_wait()
        except RuntimeError:
            work.close()
            raise
        outcome = asyncio.run_coroutine_threadsafe(work, self.loop)
        try:
            return outcome.result()
        finally:
            # After Ctrl-C, the work must not go on unseen.
            outcome.cancel()
