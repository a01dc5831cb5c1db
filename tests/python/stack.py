"""The running stack that the tests share, and each test's own team and gateway on it."""

import json
import os
import socket
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

from sideband import AsyncClient, Client, SidebandError, Summarize

EXAMPLES = Path(__file__).parents[2] / "examples"
# Only how long a broken test takes to fail.
PATIENCE = 60

TEAM = """
agents:
  - {name: lead, role: Plans the work, channels: [api]}
  - {name: backend, role: Builds the API, supervisor: lead, channels: [api]}
  - {name: frontend, role: Builds the pages, supervisor: lead}
channels: [api]
"""


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@contextmanager
def refused(code: str, words: str | None = None) -> Iterator[None]:
    with pytest.raises(SidebandError, match=words) as refusal:
        yield
    assert refusal.value.code == code


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def environment(**variables: str) -> dict[str, str]:
    """For a child process, which must not inherit an identity, a proxy or a model's key."""
    return {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ} | variables


class Stack:
    def __init__(self, binary: str, folder: str) -> None:
        self.binary, self.folder = binary, folder
        self.url: str = json.loads(Path(folder, "services.json").read_text())["gateway_url"]

    def admin(self, *arguments: str) -> str:
        command = [self.binary, *arguments, "--dir", self.folder]
        done = subprocess.run(command, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


class Team:
    def __init__(self, stack: Stack, folder: Path, members: str, cleanup: ExitStack) -> None:
        self.stack, self.name, self._cleanup = stack, f"py-{uuid.uuid4().hex[:10]}", cleanup
        file = folder / f"{self.name}.yaml"
        file.write_text(f"team: {self.name}\n{members}")
        stack.admin("team", "apply", str(file))

    def token(self, member: str, *options: str) -> str:
        return self.stack.admin("token", member, "--team", self.name, *options)

    def revoke(self, member: str) -> None:
        self.stack.admin("revoke", member, "--team", self.name)

    def client(self, member: str, url: str = "", summarize: Summarize | None = None) -> Client:
        return self._cleanup.enter_context(Client(url or self.stack.url, self.token(member), summarize=summarize))

    def async_client(self, member: str, url: str = "") -> AsyncClient:
        return AsyncClient(url or self.stack.url, self.token(member))

    def environment(self, member: str, **variables: str) -> dict[str, str]:
        return environment(SIDEBAND_URL=self.stack.url, SIDEBAND_TOKEN=self.token(member), **variables)


class Gateway:
    """A second gateway, to kill and start again."""

    def __init__(self, stack: Stack) -> None:
        self._stack, self._port = stack, free_port()
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self, *settings: str) -> None:
        options = ["--dir", self._stack.folder, "--listen", f"127.0.0.1:{self._port}", *settings]
        self._process = subprocess.Popen([self._stack.binary, "serve", "gateway", *options], env=environment())
        eventually(self._is_ready)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _is_ready(self) -> bool:
        assert self._process.poll() is None, "the gateway has exited"
        connection = HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE)
        try:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()
