"""A team on another host, whose data must outlast the containers."""

import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from signal import SIGINT, SIGTERM

import pytest
import recording
from deployment import HOST, IS_REPLICATED, ROOT, MemberHost, admin, compose, containers, output, service_of, shell, up
from recording import HUMAN, LEAD, supervisor

from sideband import Client, Thought

TURNS = recording.load()
MEMBERS = sorted({HUMAN, LEAD} | {name for turn in TURNS for name in (turn.speaker, turn.to) if name})
ON_KAFKA = "archivist"
MEMORY = "The staging database is wiped every Sunday night"
# No word of it is in the memory, so only the encoder can find that.
QUERY = "weekly erasure of test records"
OBJECT = random.Random(0).randbytes(3 << 20)
MAIL_PATIENCE = 90


@dataclass
class Team:
    """What was played, and the check that all of it is there."""

    host: MemberHost
    clients: dict[str, Client]
    mail: dict[str, list[tuple[int, str, str]]]
    unit: int
    reference: str
    action: str

    def check(self) -> None:
        latest = max(client.seen for client in self.clients.values())
        for name, client in self.clients.items():
            client.see(latest)
            unread = [message for message in client.inbox(peek=True).messages if message.sender in MEMBERS]
            assert sorted((it.id, it.sender, client.whole_text(it)) for it in unread) == self.mail[name]
        human, lead = self.clients[HUMAN], self.clients[LEAD]
        assert {id for mail in self.mail.values() for id, _, _ in mail} <= {line.id for line in human.log()}
        assert self.action in [row.current_action for row in human.board() if row.agent == LEAD]
        assert (self.unit, MEMORY) in [(hit.id, hit.text) for hit in lead.recall(QUERY, 50, mode="meaning")]
        assert lead.get(self.reference) == OBJECT

    def ask_over_kafka(self, question: str) -> None:
        """The example agent answers, with the stock client and the settings that it was once given."""
        lead = self.clients[LEAD]
        # What a shell starts in the background ignores SIGINT, on which the agent leaves its consumer group.
        command = ["env", "--default-signal=INT", sys.executable, ROOT / "examples/kafka_agent.py", "kafka.properties"]
        with subprocess.Popen(command, cwd=self.host.home, env={}) as agent, lead.subscribe() as mail:
            try:
                asked = lead.direct(ON_KAFKA, question, ask=True).id
                while (answer := mail.next(MAIL_PATIENCE)).reply_to != asked:
                    pass
                assert (answer.sender, answer.text) == (ON_KAFKA, f"{ON_KAFKA} read: {question}")
            finally:
                agent.send_signal(SIGINT)
                try:
                    agent.wait(MAIL_PATIENCE)
                finally:
                    agent.kill()


@pytest.fixture(scope="module")
def team(running: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Team]:
    agents = [{"name": name, "supervisor": supervisor(name)} for name in [*MEMBERS, ON_KAFKA] if name != HUMAN]
    admin("team", "apply", "-", stdin=json.dumps({"team": "recorded", "humans": [HUMAN], "agents": agents}))
    host = MemberHost(tmp_path_factory.mktemp("home"))
    for name in MEMBERS:
        host.sideband("join", "--no-hooks", "-", stdin=admin("invite", name))
    (host.home / "kafka.properties").write_text(admin("token", ON_KAFKA, "--kafka"))
    (host.home / "sideband.pem").write_text(shell("admin", "cat /run/secrets/cert.pem"))

    with ExitStack() as cleanup:
        clients = {name: cleanup.enter_context(host.client(name)) for name in MEMBERS}
        yield play(host, clients)


def play(host: MemberHost, clients: dict[str, Client]) -> Team:
    mail: dict[str, list[tuple[int, str, str]]] = {name: [] for name in clients}
    action = ""
    for turn in TURNS:
        speaker = clients[turn.speaker]
        if turn.to is None:
            action = speaker.publish(Thought(turn.text)).current_action
            continue
        with clients[turn.to].subscribe(max((id for id, _, _ in mail[turn.to]), default=0)) as pushed:
            sent = speaker.report(turn.text) if turn.is_report else speaker.direct(turn.to, turn.text)
            assert pushed.next(MAIL_PATIENCE).id == sent.id
        mail[turn.to].append((sent.id, turn.speaker, turn.text))

    stored = clients[HUMAN].put(OBJECT)
    sent = clients[HUMAN].direct(LEAD, "", reference=stored)
    clients[LEAD].see(sent.id)
    clients[LEAD].mark_shown([sent.id])
    return Team(host, clients, mail, clients[HUMAN].remember(MEMORY), stored.reference, action)


def test_a_recorded_team_works_over_tls(team: Team) -> None:
    team.check()
    assert LEAD in team.host.sideband("run", HUMAN, "--", os.environ["SIDEBAND_BIN"], "board")


def test_a_kafka_client_works_over_sasl_ssl(team: Team) -> None:
    settings = (team.host.home / "kafka.properties").read_text()
    assert "security.protocol=SASL_SSL" in settings and f"bootstrap.servers={HOST}:9094" in settings
    team.ask_over_kafka("Where are last year's orders?")


if IS_REPLICATED:

    def test_work_goes_on_without_a_broker_and_one_of_each_pair(team: Team) -> None:
        # Not the first gateway, whose address the members know.
        one_of_each = {service_of(container): container["Id"] for container in containers()}
        output(
            "docker", "kill", *(one_of_each[name] for name in ("kafka", "gateway-2", "router", "encoder", "indexer"))
        )
        team.ask_over_kafka("Is anyone left?")
        team.check()
        up()


def test_the_data_outlasts_every_container(team: Team) -> None:
    before = {container["Id"] for container in containers()}
    compose("stop")
    for container in containers():
        # The JVM reports the signal that it has obeyed.
        assert container["State"]["ExitCode"] in (0, 128 + SIGTERM), service_of(container)
    compose("down")
    up()
    assert before.isdisjoint(container["Id"] for container in containers())
    team.check()
    team.ask_over_kafka("And this year's?")


def test_a_backup_outlasts_the_data(team: Team, tmp_path: Path) -> None:
    os.chown(tmp_path, 1000, 1000)
    with_backups = ["run", "--rm", "-T", "--volume", f"{tmp_path}:/backups", "admin"]
    compose(*with_backups, "backup", "/backups/first")
    mounts = [mount for container in containers() for mount in container["Mounts"] if mount["Type"] == "volume"]
    compose("down")
    output("docker", "volume", "rm", *{mount["Name"] for mount in mounts if "_secrets-" not in mount["Name"]})
    up()
    compose(*with_backups, "restore", "/backups/first")
    for derived in ("index", "history", "snapshots"):
        admin("rebuild", derived)
    team.check()
