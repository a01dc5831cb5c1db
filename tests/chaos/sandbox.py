"""The namespaces in which a run lives. When its first process ends, the kernel removes all that it made."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from .errors import Failure

TOOLS = ["ip", "mount", "nsenter", "setpriv", "unshare"]
# Only root has the folders of `ip` on its path.
PATH = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def run_inside(*command: str | Path) -> int:
    """Runs a command as the first process of new namespaces. It is killed if this process is."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool, path=PATH)]:
        raise Failure(f"the fault test needs Linux with iproute2 and util-linux; it lacks {', '.join(missing)}")
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    unshare = ["unshare", *as_root, "--net", "--ipc", "--pid", "--mount-proc", "--kill-child"]
    try:
        run(*unshare, "ip", "link", "add", "name", "trial", "type", "bridge")
    except Failure as failure:
        raise Failure(f"the fault test needs root, or user namespaces that may make networks: {failure}") from None
    return subprocess.call(["setpriv", "--pdeathsig=KILL", *unshare, *command], stdin=subprocess.DEVNULL)


def environment(**variables: str) -> dict[str, str]:
    """For a child process, which must not inherit an identity, a proxy or a setting."""
    inherited = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "SIDEBAND_LOG") if name in os.environ}
    # The last makes a name that has several lines in /etc/hosts give all its addresses.
    return inherited | {"PATH": PATH, "PYTHONPATH": os.pathsep.join(sys.path), "RESOLV_MULTI": "on"} | variables


def run(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None, input: str = "") -> str:
    done = subprocess.run(command, cwd=cwd, env=env or environment(), input=input, capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"`{' '.join(map(str, command))}` failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout.strip()


def mount_in_memory(folder: Path) -> Path:
    folder.mkdir()
    run("mount", "-t", "tmpfs", "-o", "mode=755", "chaos", folder)
    return folder
