"""Gathering the history once the cluster is healed: the diaries, the audit trail, the topics and the memory."""

import json
from bisect import bisect_left
from contextlib import closing, suppress

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from sideband import Client

from . import diary, team, web
from .cluster import Cluster
from .errors import Failure
from .history import Address, Delivery, History, Reading, Stint
from .process import until
from .topics import CHANNEL_TOPIC, Codec, Record, Repeats, inboxes
from .workload import Workload


class Evidence:
    def __init__(self, cluster: Cluster, workload: Workload) -> None:
        self._cluster, self._workload, self._pool = cluster, workload, diary.Pool()
        self._token = workload.tokens[team.LEAD]
        self.repeats = Repeats()
        # Commands that reached the router again.
        self.retries = 0

    def gather(self) -> History:
        history = History(sends={}, readings=[], trail=self._trail(), remembered={}, recalled=self._recalled())
        history.readings += self._topics(history.trail)
        for member, path in self._workload.diaries.items():
            diary.read_into(history, member, path, self._pool)
        return history

    def _trail(self) -> list[Delivery]:
        trail: list[Delivery] = []
        admin = web.credentials(self._cluster.admin_token, self._workload.seen)
        with web.get(web.ANY_GATEWAY, "/v1/log", admin) as log:
            for line in map(json.loads, log):
                self.retries += line["event"] == "retry"
                if line["event"] == "message":
                    self._keep(line["message"], trail)
        return trail

    def _topics(self, trail: list[Delivery]) -> list[Reading]:
        """What a Kafka reader of each inbox and of the channel would get, from the start."""
        addresses = {topic: address for member in team.MEMBERS for topic, address in inboxes(member).items()}
        addresses[CHANNEL_TOPIC] = Address(None, "channel")
        last_ids = _last_ids(trail)
        stints = {topic: Stint([]) for topic in addresses}
        codec, ends = Codec.of("Delivery", self._token), set()

        def has_all(topic: str) -> bool:
            return topic in ends and self.repeats.highest.get(topic, 0) >= last_ids.get(addresses[topic], 0)

        def read_on() -> bool:
            while copies := consumer.consume(10_000, timeout=0.2):
                for copy in copies:
                    if error := copy.error():
                        ends.update([copy.topic()] if error.code() == error._PARTITION_EOF else [])
                    else:
                        self._keep_copy(copy.topic(), codec.decode(copy)["message"], stints[copy.topic()].deliveries)
            return all(map(has_all, addresses))

        settings = {"group.id": "chaos", "enable.auto.commit": False, "enable.partition.eof": True}
        with closing(Consumer(self._cluster.brokers.superuser | settings | {"fetch.queue.backoff.ms": 10})) as consumer:
            consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING) for topic in addresses])
            # The checker will say what never came.
            with suppress(Failure):
                until("the last copies", read_on)
        return [Reading(topic, address, [stints[topic]]) for topic, address in addresses.items()]

    def _recalled(self) -> dict[str, list[tuple[int, str]]]:
        """From each of the two indexes, whose hits the indexer checks against Postgres."""
        tags = {team.note(number)[1] for number in range(self._workload.notes + 1)}
        with Client(web.url(web.ANY_GATEWAY), self._token) as client:
            return {
                f"recall by {mode}": [
                    (hit.id, hit.text)
                    for tag in tags
                    for hit in client.recall("note", 2 * team.NOTES_PER_TAG, mode=mode, tags=tag)
                ]
                for mode in ("keyword", "meaning")
            }

    def _keep_copy(self, topic: str, message: Record, deliveries: list[Delivery]) -> None:
        """A reader may skip only what it has had. Any other copy that it would skip goes before the checker."""
        id, letter = team.delivery(message)
        at = bisect_left(deliveries, id, key=lambda delivery: delivery.id)
        if self.repeats.is_new(topic, id) or deliveries[at : at + 1] != [(id, letter)]:
            self._keep(message, deliveries)

    def _keep(self, message: Record, deliveries: list[Delivery]) -> None:
        id, letter = team.delivery(message)
        if letter.sender != team.SYSTEM:
            deliveries.append(Delivery(id, self._pool.letter(*letter)))


def _last_ids(trail: list[Delivery]) -> dict[tuple[str | None, str], int]:
    """For each address."""
    return {(member, letter.kind): id for id, letter in trail for member in (*letter.to, None)}
