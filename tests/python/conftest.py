import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from stack import TEAM, Gateway, Stack, Team
from wire import Wire

# The A2A SDK otherwise turns on tracing when it is imported, and warns of it.
os.environ["OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"] = "false"


@pytest.fixture(scope="session")
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture(scope="session")
def stack() -> Stack:
    binary, folder = os.environ.get("SIDEBAND_BIN"), os.environ.get("SIDEBAND_STACK")
    assert binary and folder, "set SIDEBAND_BIN to the binary, and SIDEBAND_STACK to the folder of a running stack"
    return Stack(binary, folder)


@pytest.fixture
def new_team(stack: Stack, tmp_path: Path) -> Iterator[Callable[[str], Team]]:
    with ExitStack() as cleanup:
        yield lambda members: Team(stack, tmp_path, members, cleanup)


@pytest.fixture
def team(new_team: Callable[[str], Team]) -> Team:
    return new_team(TEAM)


@pytest.fixture
def wire(stack: Stack) -> Iterator[Wire]:
    with closing(Wire(stack.url)) as wire:
        yield wire


@pytest.fixture
def gateway(stack: Stack) -> Iterator[Gateway]:
    gateway = Gateway(stack)
    try:
        gateway.start()
        yield gateway
    finally:
        gateway.kill()
