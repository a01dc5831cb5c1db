"""The programs of a run, each on a host of its own, and waiting for what they do."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from .errors import Failure
from .network import Host
from .sandbox import environment

# Only how long a broken run takes to fail.
PATIENCE = 180.0

_meant_to_run: set[Process] = set()


class Process:
    def __init__(self, host: Host, command: Sequence[str | Path], home: Path, logs: Path, **variables: str) -> None:
        self.name, self.host, self.home, self.log = host.name, host, home, logs / f"{host.name}.log"
        self._command, self._variables = command, variables

    def start(self) -> None:
        with self.log.open("a") as log:
            print(f"--- started at {time.strftime('%H:%M:%S', time.gmtime())}", file=log, flush=True)
            self._child = subprocess.Popen(
                [*self.host.enter, *self._command],
                cwd=self.home,
                env=environment(**self._variables),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        _meant_to_run.add(self)

    def has_ended(self) -> bool:
        return self._child.poll() is not None

    def allow_to_end(self) -> None:
        _meant_to_run.discard(self)

    def kill(self) -> None:
        """Returns once it and its children are dead."""
        _check_none_ended()
        self.allow_to_end()
        self._child.kill()
        while pids := self.host.pids():
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.005)
        self._child.wait()

    def freeze(self) -> None:
        """Returns once all its threads have stopped."""
        self._child.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self._child.pid, os.WSTOPPED)

    def thaw(self) -> None:
        self._child.send_signal(signal.SIGCONT)


def until[T](what: str, condition: Callable[[], T | None], every: float = 0.1) -> T:
    """Waits for a true result. It fails at once if a process ends that no fault was meant to end."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        _check_none_ended()
        if time.monotonic() > deadline:
            raise Failure(f"waited {PATIENCE:.0f} s for {what}")
        time.sleep(every)
    return result


def _check_none_ended() -> None:
    for process in _meant_to_run:
        if process.has_ended():
            last_words = "\n".join(process.log.read_text(errors="replace").splitlines()[-10:])
            raise Failure(f"{process.name} ended by itself:\n{last_words}")
