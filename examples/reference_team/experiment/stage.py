"""What the experiment runs on: a stack, a model server, and a new team of processes for each run."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import uuid
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sideband import AsyncClient

from ..dispatch import PATIENCE
from .meter import Ledger, MeteredClient
from .relay import Relay

_PACKAGE = Path(__file__).parents[1]
TEAM = re.sub(r"(?m)^team: .*", "", (_PACKAGE / "team.yaml").read_text())


def environment(**variables: str) -> dict[str, str]:
    """Mine, without the identity, stack or model that it may name."""
    named = ("SIDEBAND_", "OPENAI_")
    kept = {name: value for name, value in os.environ.items() if name == "SIDEBAND_CACHE" or not name.startswith(named)}
    return kept | {"PYTHONPATH": str(_PACKAGE.parent)} | variables


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@dataclass(frozen=True)
class Stack:
    binary: str
    folder: Path

    @property
    def url(self) -> str:
        return str(json.loads((self.folder / "services.json").read_text())["gateway_url"])

    def admin(self, *arguments: str) -> str:
        command = [self.binary, *arguments, "--dir", str(self.folder)]
        done = subprocess.run(command, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"`sideband {arguments[0]}` failed: {done.stderr.strip()}")
        return done.stdout.strip()

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            self.admin("up", "--detach", "--port", str(free_port()))
            yield
        finally:
            self.admin("down")


@asynccontextmanager
async def _process(
    module: str, arguments: Sequence[str], variables: Mapping[str, str]
) -> AsyncIterator[asyncio.subprocess.Process]:
    command = [sys.executable, "-m", module, *arguments]
    process = await asyncio.create_subprocess_exec(*command, env=environment(**variables), stdout=subprocess.PIPE)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        await process.communicate()


@asynccontextmanager
async def local_model(name: str) -> AsyncIterator[dict[str, str]]:
    """Serves it, and gives the variables that lead an agent to it."""
    port = free_port()
    # By default, idle threads of BLAS spin for long enough to slow the stack's next steps.
    soon_asleep = {"OPENBLAS_THREAD_TIMEOUT": "23"}
    async with _process(_PACKAGE.name, ["model", name, "--port", str(port)], soon_asleep) as server:
        if not (server.stdout and await server.stdout.readline()):
            raise RuntimeError(f"the server for {name} did not start")
        yield {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_MODEL": name}


class Team(AsyncExitStack):
    """A new team with an empty memory. Its members write to one ledger, and reach the gateway through one relay."""

    def __init__(self, stack: Stack, scratch: Path, members: str = TEAM) -> None:
        super().__init__()
        self._stack, self._name = stack, f"experiment-{uuid.uuid4().hex[:10]}"
        self._file = scratch / f"{self._name}.yaml"
        self._file.write_text(f"team: {self._name}\n{members}")
        self.ledger, self.relay = Ledger(scratch / f"{self._name}.jsonl"), Relay(stack.url)
        self._agents: list[AsyncClient] = []

    async def __aenter__(self) -> Team:
        self._stack.admin("team", "apply", str(self._file))
        self._url = await self.enter_async_context(self.relay.open())
        return self

    async def client(self, member: str, *, is_metered: bool = True) -> AsyncClient:
        token = self._token(member)
        client = MeteredClient(self._url, token, self.ledger) if is_metered else AsyncClient(self._stack.url, token)
        return await self.enter_async_context(client)

    async def start(self, agents: Sequence[str], module: str, arguments: Sequence[str], **model: str) -> None:
        """Starts a process for each agent, and returns once each has announced a capability."""
        processes, arguments = {}, [str(self.ledger.file), *arguments]
        for agent in agents:
            variables = {"SIDEBAND_URL": self._url, "SIDEBAND_TOKEN": self._token(agent), **model}
            processes[agent] = await self.enter_async_context(_process(f"{__package__}.{module}", arguments, variables))
            self._agents.append(await self.client(agent, is_metered=False))
        self.observer = await self.client("owner", is_metered=False)
        async with asyncio.timeout(PATIENCE):
            while set(agents) - {offer.agent for offer in await self.observer.capabilities()}:
                if ended := [agent for agent, process in processes.items() if process.returncode is not None]:
                    raise RuntimeError(f"the {ended[0]} did not start")
                await asyncio.sleep(0.1)

    async def settle(self, asker: AsyncClient) -> None:
        """Waits until the agents have read their mail, since a task's last letters come after its answer."""
        async with asyncio.timeout(PATIENCE):
            for agent in self._agents:
                agent.see(asker.seen)
                while (await agent.inbox(peek=True)).messages:
                    await asyncio.sleep(0.005)

    def _token(self, member: str) -> str:
        return self._stack.admin("token", member, "--team", self._name)
