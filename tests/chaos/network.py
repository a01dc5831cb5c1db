"""A bridge, and hosts on it that can be cut off. Each host is a network namespace, with a name in /etc/hosts."""

import socket
from contextlib import suppress
from pathlib import Path

from .sandbox import run

BRIDGE = "chaos"
SUBNET = "10.77.0"
UNUSED_PORT = 9


class Host:
    def __init__(self, name: str, address: str, namespace: Path) -> None:
        self.name, self.address, self._namespace = name, address, namespace
        # What goes before a command to run it on this host.
        self.enter = ["nsenter", f"--net={namespace}"]
        namespace.touch()
        run("unshare", f"--net={namespace}", "true")
        run("ip", "link", "add", "name", name, "up", "type", "veth", "peer", "name", "eth0", "netns", namespace)
        settings = f"link set lo up\nlink set eth0 up\naddress add {address}/24 dev eth0\n"
        run(*self.enter, "ip", "-batch", "-", input=settings)
        self.reconnect()

    def cut_off(self) -> None:
        """The link stays up, so packets vanish and neither end is told."""
        run("ip", "link", "set", "dev", self.name, "nomaster")

    def reconnect(self) -> None:
        run("ip", "link", "set", "dev", self.name, "master", BRIDGE)

    def is_reachable(self) -> bool:
        try:
            socket.create_connection((self.address, UNUSED_PORT), timeout=0.3).close()
        except OSError as error:
            return isinstance(error, ConnectionRefusedError)
        return True

    def pids(self) -> list[int]:
        """Of the live processes on this host. /proc shows only those of the run."""
        pids = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "ns/net").samefile(self._namespace):
                    pids.append(int(process.name))
        return pids


class Network:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._folder, self._hosts = folder, 0
        run("ip", "link", "set", "lo", "up")
        # Left to itself, a bridge changes its hardware address as ports come and go.
        run("ip", "link", "add", "name", BRIDGE, "address", "02:00:00:00:00:01", "up", "type", "bridge")
        run("ip", "address", "add", f"{SUBNET}.254/24", "dev", BRIDGE)
        self.name("localhost", "127.0.0.1")
        self.name(socket.gethostname(), "127.0.0.1")
        run("mount", "--bind", folder / "hosts", "/etc/hosts")

    def add(self, name: str) -> Host:
        self._hosts += 1
        host = Host(name, f"{SUBNET}.{self._hosts}", self._folder / name)
        self.name(name, host.address)
        return host

    def name(self, name: str, address: str) -> None:
        with (self._folder / "hosts").open("a") as hosts:
            hosts.write(f"{address} {name}\n")
