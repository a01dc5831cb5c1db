"""An agent that talks to its team straight through Kafka, with the stock Confluent client.

    sideband token backend --kafka > backend.properties
    python kafka_agent.py backend.properties

It says hello to its supervisor, publishes its status, and then answers each message that asks for a reply.
"""

import argparse
import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

INBOXES = ["upstream", "downstream", "lateral", "peer", "alert"]
REGISTRY = "schema.registry."

Record = dict[str, Any]


class Agent:
    def __init__(self, properties: dict[str, str]) -> None:
        kafka = {key: value for key, value in properties.items() if not key.startswith(REGISTRY)}
        registry = {key.removeprefix(REGISTRY): value for key, value in properties.items() if key not in kafka}
        # The group id is <prefix>.<team>.<member>, from which every topic's name follows.
        group = kafka.pop("group.id")
        self.team, self.name = group.rsplit(".", 1)

        client = SchemaRegistryClient(registry)
        self.serializers = {
            source: AvroSerializer(client, client.get_latest_version(f"sideband.{record}").schema.schema_str)
            for source, record in [("outbox", "Command"), ("activity", "Activity")]
        }
        self.deserializer = AvroDeserializer(client)
        self.producer = Producer({**kafka, "enable.idempotence": True})
        # Offsets are committed by hand, once a record is handled, so that a crash skips nothing.
        self.consumer = Consumer(
            {**kafka, "group.id": group, "auto.offset.reset": "earliest", "enable.auto.commit": False}
        )
        self.consumer.subscribe([f"{self.team}.to.{self.name}.{kind}" for kind in [*INBOXES, "receipts"]])

    def write(self, source: str, record: Record) -> None:
        def check(error: KafkaError | None, _: Message) -> None:
            if error:
                raise KafkaException(error)

        topic = f"{self.team}.from.{self.name}.{source}"
        value = self.serializers[source](record, SerializationContext(topic, MessageField.VALUE))
        self.producer.produce(topic, value, on_delivery=check)
        self.producer.flush()

    def send(self, key: str, **draft: object) -> None:
        """Send a message. Its verdict comes as a receipt, and sending again with the same key does nothing."""
        self.write("outbox", {"key": key, "action": draft})

    def mark_shown(self, ids: list[int]) -> None:
        self.write("outbox", {"action": {"ids": ids}})

    def set_status(self, **fields: object) -> None:
        self.write("activity", {"step": fields})

    def listen(self) -> Iterator[Record]:
        """Yield deliveries and receipts, without the repeats that a router's failover can leave."""
        highest: dict[str, int] = {}
        while True:
            copy = self.consumer.poll(1)
            if copy is None:
                continue
            if copy.error():
                raise KafkaException(copy.error())
            topic = str(copy.topic())
            record: Record = self.deserializer(copy.value(), SerializationContext(topic, MessageField.VALUE))
            seq = record["message"]["id"] if "message" in record else record["seq"]
            if seq > highest.get(topic, 0):
                highest[topic] = seq
                yield record
            self.consumer.commit(message=copy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("properties", type=Path, help="the output of `sideband token NAME --kafka`")
    lines = parser.parse_args().properties.read_text(encoding="utf-8-sig").splitlines()
    agent = Agent(dict(line.split("=", 1) for line in lines if line))

    agent.send(uuid.uuid4().hex, verb="report", text=f"{agent.name} is listening on Kafka")
    agent.set_status(current_goal="Answer every question", progress="listening")
    try:
        for record in agent.listen():
            print(json.dumps(record), flush=True)
            if message := record.get("message"):
                agent.mark_shown([message["id"]])
                if message["expects"] == "reply":
                    answer = f"{agent.name} read: {message['text']}"
                    agent.send(f"reply-{message['id']}", verb="reply", reply_to=message["id"], text=answer)
    except KeyboardInterrupt:
        pass
    finally:
        agent.consumer.close()


if __name__ == "__main__":
    main()
