"""Reading and writing the team's topics with a stock client, as docs/kafka.md describes."""

import io
import json
from typing import Any, Self

import fastavro
from confluent_kafka import Message

from . import web
from .history import Address
from .team import CHANNEL, TOPICS

Record = dict[str, Any]

JOURNAL = f"{TOPICS}.journal"
ROUTERS = f"{TOPICS}.routers"
CHANNEL_TOPIC = f"{TOPICS}.channel.{CHANNEL}"
INBOXES = ("upstream", "downstream", "lateral", "peer", "alert")


def inboxes(member: str) -> dict[str, Address]:
    return {f"{TOPICS}.to.{member}.{kind}": Address(member, kind) for kind in INBOXES}


class Codec:
    """Avro with Confluent's prefix. It is several times cheaper than the registry client's serializers."""

    def __init__(self, id: int, schema: str) -> None:
        self._prefix, self._schema = b"\0" + id.to_bytes(4), fastavro.parse_schema(json.loads(schema))

    @classmethod
    def of(cls, record: str, token: str) -> Self:
        path = f"/registry/subjects/sideband.{record}/versions/latest"
        with web.get(web.ANY_GATEWAY, path, web.registry_login(token)) as response:
            latest = json.load(response)
        return cls(latest["id"], latest["schema"])

    def encode(self, record: Record) -> bytes:
        body = io.BytesIO()
        fastavro.schemaless_writer(body, self._schema, record)
        return self._prefix + body.getvalue()

    def decode(self, copy: Message) -> Record:
        body = io.BytesIO(copy.value())
        if body.read(len(self._prefix)) != self._prefix:
            raise ValueError(f"offset {copy.offset()} of {copy.topic()} has another schema")
        return fastavro.schemaless_reader(body, self._schema)


class Repeats:
    """After a router's failover a copy can come twice, even late. A reader skips any at or below its highest."""

    def __init__(self) -> None:
        self.highest: dict[str, int] = {}
        self.skipped = 0

    def is_new(self, topic: str, seq: int) -> bool:
        if seq <= self.highest.get(topic, 0):
            self.skipped += 1
            return False
        self.highest[topic] = seq
        return True
