"""An agent that sends and reads straight on Kafka."""

import time
from collections.abc import Iterable

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

from .. import team
from ..brokers import IMPATIENT
from ..history import Address
from ..topics import CHANNEL_TOPIC, Codec, Record, Repeats, inboxes
from .member import TICK, Member, Outgoing


def run(member: Member) -> None:
    Agent(member).run()


class Agent:
    def __init__(self, member: Member) -> None:
        self._member, self._repeats = member, Repeats()
        # The last copy on each topic.
        self._handled: dict[str, Message] = {}
        self._outbox = f"{team.TOPICS}.from.{member.name}.outbox"
        self._receipts = f"{team.TOPICS}.to.{member.name}.receipts"
        self._commands, self._deliveries, self._verdicts = (
            Codec.of(record, member.token) for record in ("Command", "Delivery", "Receipt")
        )
        sources = inboxes(member.name) | {CHANNEL_TOPIC: Address(member.name, "channel")}
        member.start(sources)

        kafka = member.kafka | IMPATIENT
        group = kafka.pop("group.id")
        in_order = {"enable.idempotence": True, "enable.gapless.guarantee": True, "message.timeout.ms": 0}
        self._producer = Producer(kafka | in_order | {"linger.ms": 30, "on_delivery": _check_written})
        resuming = {"group.id": group, "auto.offset.reset": "earliest", "enable.auto.offset.store": False}
        self._consumer = Consumer(kafka | resuming)
        self._consumer.assign([TopicPartition(topic, 0) for topic in (*sources, self._receipts)])

    def run(self) -> None:
        member = self._member
        while True:
            time.sleep(TICK)
            # The producer would busy-wait with more to send behind a batch that is under way.
            if self._producer.flush(0) == 0:
                self._read()
                if member.loses_patience():
                    self._send(member.unanswered.values())
                self._send(member.due())

    def _read(self) -> None:
        """Positions move only past mail whose marking is stored, or a crash would leave it unread for ever."""
        while self._handled:
            self._consumer.store_offsets(self._handled.popitem()[1])
        for copy in self._consumer.consume(10_000, timeout=0):
            if copy.error():
                print(copy.error(), flush=True)
            else:
                self._take(copy)
                self._handled[copy.topic()] = copy
        if ids := self._member.take_unmarked():
            self._write("", "MarkShown", {"ids": ids})

    def _take(self, copy: Message) -> None:
        if copy.topic() != self._receipts:
            delivery = team.delivery(self._deliveries.decode(copy)["message"])
            # A channel's topic also has this member's own posts.
            if self._repeats.is_new(copy.topic(), delivery.id) and delivery.letter.sender != self._member.name:
                self._member.received(delivery, copy.topic())
            return
        receipt = self._verdicts.decode(copy)
        if self._repeats.is_new(copy.topic(), receipt["seq"]) and receipt["key"]:
            refusal = receipt["refusal"]
            self._member.answered(receipt["key"], refusal["code"] if refusal else receipt["ids"][0])

    def _send(self, messages: Iterable[Outgoing]) -> None:
        for key, draft, _ in messages:
            self._write(key, "Draft", draft)

    def _write(self, key: str, action: str, fields: Record) -> None:
        command = {"key": key, "action": (f"sideband.{action}", fields)}
        self._producer.produce(self._outbox, self._commands.encode(command))


def _check_written(error: KafkaError | None, _: Message) -> None:
    if error:
        raise KafkaException(error)
