"""The faults. Each returns once it is known to have struck and has been undone."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from . import team, web
from .brokers import NODES
from .cluster import Cluster
from .errors import Failure
from .process import Process, until
from .topics import JOURNAL
from .workload import Workload

# Seconds. The longest are past the time after which a gateway that is cut off stops answering.
PARTITION = (3.0, 12.0)
# Past the 5 s for which a service waits for a connection to Postgres.
ABSENCE = 6.0
# How much of the latest writing a power loss can undo.
UNFLUSHED = 2.0


class Struck(NamedTuple):
    target: str
    failover_seconds: float | None = None


@dataclass
class Faults:
    cluster: Cluster
    workload: Workload
    random: Random
    _unread_sockets: list[socket.socket] = field(default_factory=list)

    def kill_broker(self) -> Struck:
        with self._broker_down(self._some_broker()) as broker:
            return Struck(broker.name)

    def power_loss(self) -> Struck:
        """What Kafka has flushed stays: the journal, its own metadata and closed segments."""
        node, topics = self._some_broker(), until("the topics' settings", self.cluster.brokers.unflushed_topics)
        disk = self.cluster.brokers.disks[node]
        on_disk = disk.active_segments(topics)
        time.sleep(UNFLUSHED)
        self.workload.await_mail()
        with self._broker_down(node) as broker:
            lost = 0
            for segment, size in disk.active_segments(topics).items():
                if size > (safe := on_disk.get(segment, 0)):
                    os.truncate(segment, kept := self.random.randrange(safe, size))
                    lost += size - kept
            if not lost:
                raise Failure(f"{broker.name} had nothing unflushed to lose")
            return Struck(f"{broker.name}, {lost} bytes")

    def full_disk(self) -> Struck:
        node = self._some_broker()
        broker, disk = self.cluster.brokers.processes[node], self.cluster.brokers.disks[node]
        broker.allow_to_end()
        with broker.log.open(errors="replace") as log:
            log.seek(0, os.SEEK_END)
            disk.fill()
            until("a write to fail", lambda: "No space left on device" in log.read() or broker.has_ended())
        # Kafka halts when its only disk fails, but a failed write to a mapped index can leave it half alive.
        deadline = time.monotonic() + ABSENCE
        until("the broker to halt", lambda: broker.has_ended() or time.monotonic() > deadline)
        with self._broker_down(node):
            disk.make_room()
            return Struck(broker.name)

    def partition_broker(self) -> Struck:
        node = self._some_broker()
        with _cut_off(broker := self.cluster.brokers.processes[node]):
            self._await_mail_without(node)
        return Struck(broker.name)

    def kill_owner(self) -> Struck:
        return self._fail_over(Process.kill, Process.start)

    def freeze_owner(self) -> Struck:
        return self._fail_over(Process.freeze, Process.thaw)

    def partition_owner(self) -> Struck:
        owner, _ = self.cluster.owner_and_standby()
        struck_at = time.monotonic()
        with _cut_off(owner):
            self.workload.await_any_acceptance()
            seconds = time.monotonic() - struck_at
            self.workload.await_mail()
        return Struck(owner.name, seconds)

    def kill_standby(self) -> Struck:
        return self._kill(self.cluster.owner_and_standby()[1])

    def kill_gateway(self) -> Struck:
        return self._kill(self.random.choice(self.cluster.gateways))

    def partition_gateway(self) -> Struck:
        return self._partition(self.random.choice(self.cluster.gateways))

    def kill_summarizer(self) -> Struck:
        return self._kill(self.cluster.summarizer)

    def kill_encoder(self) -> Struck:
        return self._kill(self.cluster.encoder)

    def kill_indexer(self) -> Struck:
        return self._kill(self.cluster.indexer)

    def kill_postgres(self) -> Struck:
        return self._kill(self.cluster.postgres)

    def postgres_away(self) -> Struck:
        return self._take_away(self.cluster.postgres)

    def encoder_away(self) -> Struck:
        return self._take_away(self.cluster.encoder)

    def kill_agent(self) -> Struck:
        agent = self._some_agent()
        agent.kill()
        agent.start()
        return Struck(agent.name)

    def partition_agent(self) -> Struck:
        return self._partition(self._some_agent())

    def reader_never_reads(self) -> Struck:
        """It is left open, for the gateway to drop."""
        gateway = self.random.choice(web.GATEWAYS)
        reader = web.open_stream(gateway, self.workload.tokens[team.LEAD])
        self._unread_sockets.append(reader)
        # Refusals fill the buffers sooner than mail would. A gateway that cannot write stops reading.
        reader.settimeout(2)
        with suppress(TimeoutError):
            while True:
                reader.sendall(web.text_frame(b"{}".ljust(125)) * 100)
        return Struck(gateway)

    def _some_broker(self) -> int:
        """As often as not, the one that leads the journal."""
        leader = until("the journal to have a leader", lambda: self.cluster.brokers.leader_of(JOURNAL))
        followers = [node for node in NODES if node != leader]
        return self.random.choice([leader] * len(followers) + followers)

    def _some_agent(self) -> Process:
        """Of each transport equally often."""
        transport = self.random.choice(sorted(set(team.MEMBERS.values())))
        return self.workload.agents[self.random.choice([one for one, its in team.MEMBERS.items() if its == transport])]

    @contextmanager
    def _broker_down(self, node: int) -> Iterator[Process]:
        broker = self.cluster.brokers.processes[node]
        broker.kill()
        yield broker
        self._await_mail_without(node)
        broker.start()

    def _await_mail_without(self, node: int) -> None:
        until(f"broker {node} to be dropped", lambda: self.cluster.brokers.have_dropped(node), every=0.3)
        self.workload.await_mail()

    def _fail_over(self, strike: Callable[[Process], None], undo: Callable[[Process], None]) -> Struck:
        owner, _ = self.cluster.owner_and_standby()
        struck_at = time.monotonic()
        strike(owner)
        self.workload.await_any_acceptance()
        seconds = time.monotonic() - struck_at
        undo(owner)
        return Struck(owner.name, seconds)

    def _kill(self, process: Process) -> Struck:
        """Mail must flow without it."""
        process.kill()
        self.workload.await_mail()
        process.start()
        return Struck(process.name)

    def _take_away(self, process: Process) -> Struck:
        """Mail must flow without it, also after its clients have given up on it."""
        with _cut_off(process):
            time.sleep(ABSENCE)
            self.workload.await_mail()
        return Struck(process.name)

    def _partition(self, process: Process) -> Struck:
        with _cut_off(process):
            time.sleep(self.random.uniform(*PARTITION))
        return Struck(process.name)


@contextmanager
def _cut_off(process: Process) -> Iterator[None]:
    process.host.cut_off()
    if process.host.is_reachable():
        raise Failure(f"{process.name} was not cut off")
    yield
    process.host.reconnect()
