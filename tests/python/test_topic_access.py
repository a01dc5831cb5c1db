"""What the broker itself says that each member and each service may do with every topic."""

import re
from collections.abc import Callable
from pathlib import Path

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

from stack import Stack, Team

MEMBERS = """
humans: [pat]
agents:
  - {name: qa, owners: [pat], groups: [testers], channels: [design]}
  - {name: qa-lead, owners: [pat], visible_to: []}
channels: [design, secret]
"""
STATUSES = r"status\..*|board|heartbeats"
ACTIVITY, MEMORY = r"from\.[a-z-]+\.activity", r"from\.[a-z-]+\.memory"
COMPLAINTS = r"from\.sideband\.reports|dead-letters"
OF_QA = r"to\.qa\..*|channel\.design|status\.agent\.(qa|pat)|status\.group\.testers"

# For each operation, the topics of a team on which it is allowed. Nothing else is.
OF_MEMBERS = {
    ("qa",): {"READ": OF_QA, "WRITE": r"from\.qa\..*"},
    ("qa", "--read-only"): {"READ": OF_QA},
    ("pat",): {"READ": rf"to\.pat\..*|{STATUSES}", "WRITE": r"from\.pat\..*"},
}
OF_SERVICES = {
    "gateway": {
        "READ": rf"journal|summaries|memory\.answers|dead-letters|{STATUSES}",
        "WRITE": r"from\..*|control|memory\.captured",
    },
    "summarizer": {
        "READ": rf"{ACTIVITY}|summaries",
        "WRITE": rf"{ACTIVITY}|{STATUSES}|{COMPLAINTS}|summaries|memory\.captured",
        "DELETE": ACTIVITY,
    },
    "encoder": {
        "READ": rf"{MEMORY}|memory\.captured",
        "WRITE": rf"{COMPLAINTS}|memory\.encoded",
        "DELETE": rf"{MEMORY}|memory\.captured",
    },
    "indexer": {
        "READ": r"memory\.encoded",
        "WRITE": r"to\.[a-z-]+\.memory|memory\.answers",
        "DELETE": r"memory\.encoded",
    },
}


def admin_client(properties: str) -> AdminClient:
    pairs = (line.split("=", 1) for line in properties.splitlines())
    return AdminClient(
        {key: value for key, value in pairs if key.startswith(("bootstrap", "s")) and "registry" not in key}
    )


def operations(client: AdminClient, topics: list[str]) -> dict[str, set[str]]:
    allowed = {}
    for topic, answer in client.describe_topics(TopicCollection(topics), include_authorized_operations=True).items():
        try:
            allowed[topic] = {operation.name for operation in answer.result().authorized_operations} - {"DESCRIBE"}
        except KafkaException as refusal:
            assert refusal.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED
            allowed[topic] = set()
    return allowed


def test_every_topic_allows_each_member_and_service_only_its_own(stack: Stack, new_team: Callable[[str], Team]) -> None:
    team, other = new_team(MEMBERS), new_team(MEMBERS)
    logins = Path(stack.folder) / "kafka"
    root = f"sideband.{team.name}."
    every = admin_client((logins / "client.properties").read_text()).list_topics().topics
    own = [topic for topic in every if topic.startswith(root)]
    foreign = [topic for topic in every if topic.startswith(f"sideband.{other.name}.")]
    assert len(own) == len(foreign) > 40

    def check(who: object, properties: str, rules: dict[str, str], others: list[str]) -> None:
        for topic, allowed in operations(admin_client(properties), own + others).items():
            rest = topic.removeprefix(root)
            assert allowed == {name for name, topics in rules.items() if re.fullmatch(topics, rest)}, (who, topic)

    for (member, *options), rules in OF_MEMBERS.items():
        properties = stack.admin("token", member, "--kafka", "--team", team.name, *options)
        check((member, options), properties, rules, [*foreign, "sideband.teams"])
    for service, rules in OF_SERVICES.items():
        check(service, (logins / f"{service}.properties").read_text(), rules, [])
