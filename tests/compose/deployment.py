"""The deployment under test, as its operator reaches it, and a member's host."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sideband import Client

ROOT = Path(__file__).parents[2]
HOST = os.environ["SIDEBAND_HOST"]
IS_REPLICATED = bool(os.environ.get("REPLICATED"))
HAS_QDRANT_SERVER = not os.environ.get("EMBEDDED_QDRANT")
OVERLAYS = [
    *(["replicated", "tls", "replicated-tls"] if IS_REPLICATED else ["tls"]),
    *([] if HAS_QDRANT_SERVER else ["embedded-qdrant"]),
]
# Only how long a broken test takes to fail.
PATIENCE = 600


def output(*command: str | Path, stdin: str = "", environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def compose(*arguments: str, stdin: str = "", overlays: Sequence[str] = OVERLAYS) -> str:
    files = [ROOT / "docker-compose.yml", *(ROOT / "deploy" / f"{overlay}.yml" for overlay in overlays)]
    return output(
        os.environ["COMPOSE"], "--progress=quiet", *(f"--file={file}" for file in files), *arguments, stdin=stdin
    )


def up() -> None:
    compose("up", "--detach", "--wait", "--wait-timeout", "240")


def admin(*arguments: str, stdin: str = "") -> str:
    return compose("run", "--rm", "-T", "admin", *arguments, stdin=stdin)


def shell(service: str, script: str) -> str:
    """In a new container of that service."""
    return compose("run", "--rm", "-T", "--no-deps", "--entrypoint", "bash", service, "-c", script)


def containers() -> list[dict[str, Any]]:
    return json.loads(output("docker", "inspect", *compose("ps", "--all", "--quiet").split()))


def service_of(container: dict[str, Any]) -> str:
    return container["Config"]["Labels"]["com.docker.compose.service"]


class MemberHost:
    """A user on the other host, who starts with nothing but invitations."""

    def __init__(self, home: Path) -> None:
        self.home = home

    def sideband(self, *arguments: str, stdin: str = "") -> str:
        environment = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        return output(os.environ["SIDEBAND_BIN"], *arguments, stdin=stdin, environment=environment)

    def client(self, member: str) -> Client:
        profile = json.loads(next(self.home.glob(f".local/state/sideband/profiles/{member}.*.json")).read_text())
        assert profile["url"].startswith(f"https://{HOST}:")
        return Client(profile["url"], profile["token"])
