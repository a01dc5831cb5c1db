"""The agents, as the run sees them."""

import json
import sys
from collections.abc import Callable

from . import team, web
from .cluster import Cluster
from .gauges import Gauges
from .process import Process, until
from .site import Site

# Messages a second, of all members together. Every fault should meet some, and the router must not forget a key in the
# time for which a partition can hold back a copy of its command.
LOWEST_RATE, HIGHEST_RATE = 40, 3200


class Workload:
    def __init__(self, site: Site, cluster: Cluster, seed: int) -> None:
        self.tokens = {member: cluster.admin("token", member) for member in team.MEMBERS}
        self.diaries = {member: site.diaries / f"{member}.jsonl" for member in team.MEMBERS}
        self.agents: dict[str, Process] = {}
        self._gauges: dict[str, Gauges] = {}
        for member, transport in team.MEMBERS.items():
            agent = self.agents[member] = site.process(f"agent-{member}", [sys.executable, "-m", "chaos.agent"])
            self._gauges[member] = Gauges.open(agent.home)
            kafka = _kafka_settings(cluster, member) if transport == "kafka" else {}
            identity = {"name": member, "token": self.tokens[member], "kafka": kafka}
            (agent.home / "member.json").write_text(
                json.dumps(identity | {"seed": seed, "diary": str(self.diaries[member])})
            )
        self._scribe = self._gauges[team.SCRIBE]

    def start(self) -> None:
        self.set_rate(LOWEST_RATE)
        for agent in self.agents.values():
            agent.start()

    def set_rate(self, rate: float) -> None:
        for gauges in self._gauges.values():
            gauges.rate = min(max(rate, LOWEST_RATE), HIGHEST_RATE) / len(self._gauges)

    @property
    def sent(self) -> int:
        return sum(gauges.sent for gauges in self._gauges.values())

    @property
    def accepted(self) -> int:
        return sum(gauges.accepted for gauges in self._gauges.values())

    @property
    def seen(self) -> int:
        return max(gauges.seen for gauges in self._gauges.values())

    @property
    def notes(self) -> int:
        return self._scribe.note_begun

    def take_longest_wait(self) -> float:
        """For a verdict, since this was last asked."""
        longest = max(gauges.longest_wait for gauges in self._gauges.values())
        for gauges in self._gauges.values():
            gauges.longest_wait = 0
        return longest

    def await_any_acceptance(self) -> None:
        """Of a message that is sent from now on."""
        until("a message to be accepted", self._getting_through(), every=0.01)

    def await_mail(self) -> None:
        """Until every member has had a message accepted that it sent from now on."""
        getting_through = self._getting_through()
        until("every member's mail to be accepted", lambda: len(getting_through()) == len(self._gauges))

    def await_health(self) -> None:
        notes = self.notes
        self.await_mail()
        until("a note to be remembered and a status to be stated", lambda: self._scribe.note_done > notes)

    def finish(self) -> None:
        for gauges in self._gauges.values():
            gauges.rate = 0
        until("the last verdicts", lambda: all(gauges.has_finished for gauges in self._gauges.values()))
        until("the last note", lambda: self._scribe.note_done == self.notes)

    def await_all_read(self) -> None:
        def has_read_all(member: str) -> bool:
            inbox = web.try_get(web.ANY_GATEWAY, "/v1/inbox", web.credentials(self.tokens[member], self.seen))
            return inbox is not None and not json.loads(inbox)["messages"]

        until("all mail to be marked as shown", lambda: all(map(has_read_all, team.MEMBERS)), every=0.5)

    def _getting_through(self) -> Callable[[], list[str]]:
        sent = {member: gauges.sent for member, gauges in self._gauges.items()}
        return lambda: [member for member, gauges in self._gauges.items() if gauges.last_accepted > sent[member]]


def _kafka_settings(cluster: Cluster, member: str) -> dict[str, str]:
    lines = cluster.admin("token", member, "--kafka").splitlines()
    return dict(line.split("=", 1) for line in lines if not line.startswith("schema.registry."))
