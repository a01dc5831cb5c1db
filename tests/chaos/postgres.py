"""The database."""

import os
from pathlib import Path

from .process import Process
from .sandbox import run
from .site import Site

URL = "postgres://sideband@postgres/postgres?sslmode=disable"
NOBODY = 65534
# Leads straight to the folder that it was started in, even if its user may not enter those above.
DATA = "/proc/self/cwd"


def prepare(site: Site) -> Process:
    home, programs = site.home("postgres"), site.programs / "bin"
    unprivileged = _give_up_root(home)
    initdb = [programs / "initdb", "-D", DATA, "-U", "sideband", "--auth=trust", "--encoding=UTF8", "--locale=C"]
    run(*unprivileged, *initdb, cwd=home)
    (home / "pg_hba.conf").write_text("host all all samenet trust\n")
    # System V memory goes with the run's namespaces, while files in /dev/shm would stay.
    settings = ["--listen_addresses=*", "--unix_socket_directories=", "--dynamic_shared_memory_type=sysv"]
    return site.process("postgres", [*unprivileged, programs / "postgres", "-D", DATA, *settings])


def is_ready(postgres: Process) -> bool:
    lock = postgres.home / "postmaster.pid"
    return lock.exists() and lock.read_text().rstrip().endswith("ready")


def _give_up_root(home: Path) -> list[str]:
    """What goes before a command of Postgres, which refuses to run as root."""
    try:
        os.chown(home, NOBODY, NOBODY)
    except OSError:
        # A user namespace has only one user, but a nested one can give it another number.
        return ["unshare", f"--map-user={NOBODY}", f"--map-group={NOBODY}"]
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
