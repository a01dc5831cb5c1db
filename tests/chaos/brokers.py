"""Three Kafka nodes, each a broker and a controller, with the product's own settings."""

import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, PartitionMetadata

from .process import Process
from .sandbox import mount_in_memory, run
from .site import Site

SHARED_SETTINGS = [Path(__file__).parents[2] / f"deploy/kafka/{name}.properties" for name in ("server", "replicated")]
NODES = (1, 2, 3)
SUPERUSER = "sideband"
# Brokers are started again and again beside everything else, so the optimising compiler would cost more than it gains.
JAVA_OPTIONS = [
    "-Xms256m",
    "-Xmx512m",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    "-Djava.io.tmpdir=.",
    "--enable-native-access=ALL-UNNAMED",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
]
# For the test's own clients, which should neither report a broker's absence nor wait a minute for it.
IMPATIENT = {
    "log_level": "0",
    "socket.timeout.ms": "5000",
    "socket.connection.setup.timeout.ms": "3000",
    "reconnect.backoff.max.ms": "1000",
    "enable.sparse.connections": "false",
}


class Disk:
    """A broker's own file system."""

    def __init__(self, folder: Path) -> None:
        self._folder = mount_in_memory(folder)
        self._filler = folder / "filler"

    def fill(self) -> None:
        # It cannot be shrunk to less than it holds, and the broker is still writing.
        run("mount", "-o", f"remount,size={shutil.disk_usage(self._folder).used + (16 << 20)}", self._folder)
        with self._filler.open("wb", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(1 << 20))
            except OSError:
                return

    def make_room(self) -> None:
        self._filler.unlink()
        run("mount", "-o", "remount,size=50%", self._folder)

    def active_segments(self, topics: list[str]) -> dict[Path, int]:
        """The file that each topic is being appended to, and its size."""
        segments = [max((self._folder / "logs" / f"{topic}-0").glob("*.log")) for topic in topics]
        return {segment: segment.stat().st_size for segment in segments}


class Brokers:
    def __init__(self, site: Site) -> None:
        self._password = secrets.token_hex(16)
        self._java = [site.programs / "lib/jvm/bin/java", *JAVA_OPTIONS, "-cp", site.kafka_jars / "*"]
        command = [*self._java, "kafka.Kafka", "server.properties"]
        self.processes: dict[int, Process] = {node: site.process(f"broker-{node}", command) for node in NODES}
        self.disks = {node: Disk(process.home / "disk") for node, process in self.processes.items()}
        self.superuser = login(SUPERUSER, self._password)
        self._admin = AdminClient(self.superuser | IMPATIENT)

    def start(self) -> None:
        cluster_id = secrets.token_urlsafe(16)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda node: self._format(node, cluster_id), NODES))
        for process in self.processes.values():
            process.start()

    def are_in_sync(self) -> bool:
        """Whether every broker is up, and has all of every topic."""
        nodes, partitions = self._metadata()
        return len(nodes) == len(NODES) and all(len(one.isrs) == len(NODES) for one in partitions.values())

    def have_dropped(self, node: int) -> bool:
        nodes, _ = self._metadata()
        return bool(nodes) and node not in nodes

    def leader_of(self, topic: str) -> int | None:
        partition = self._metadata()[1].get(topic)
        return partition.leader if partition and partition.leader in NODES else None

    def unflushed_topics(self) -> list[str] | None:
        """Those that Kafka does not flush on each write."""
        topics = [ConfigResource(ConfigResource.Type.TOPIC, topic) for topic in self._metadata()[1]]
        try:
            answers = self._admin.describe_configs(topics) if topics else {}
            return [topic.name for topic, answer in answers.items() if answer.result()["flush.messages"].value != "1"]
        except KafkaException:
            return None

    def _metadata(self) -> tuple[set[int], dict[str, PartitionMetadata]]:
        """The live brokers and each topic's one partition; nothing, if no broker answers."""
        try:
            cluster = self._admin.list_topics(timeout=1)
        except KafkaException:
            return set(), {}
        return set(cluster.brokers), {name: one.partitions[0] for name, one in cluster.topics.items() if one.partitions}

    def _format(self, node: int, cluster_id: str) -> None:
        home = self.processes[node].home
        (home / "server.properties").write_text(self._settings(node))
        options = f"--config=server.properties --add-scram=SCRAM-SHA-512=[name={SUPERUSER},password={self._password}]"
        run(*self._java, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", *options.split(), cwd=home)

    def _settings(self, node: int) -> str:
        required = f'required username="{SUPERUSER}" password="{self._password}"'
        modules = "org.apache.kafka.common.security"
        own = {
            "node.id": node,
            "log.dirs": "disk/logs",
            "listeners": "CLIENT://:9092,CONTROLLER://:9093",
            "advertised.listeners": f"CLIENT://broker-{node}:9092,CONTROLLER://broker-{node}:9093",
            "controller.quorum.voters": ",".join(f"{voter}@broker-{voter}:9093" for voter in NODES),
            "listener.name.client.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule {required};",
            "listener.name.controller.plain.sasl.jaas.config": (
                f'{modules}.plain.PlainLoginModule {required} user_{SUPERUSER}="{self._password}";'
            ),
            # A failure should be noticed in seconds.
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 500,
            "replica.lag.time.max.ms": 10_000,
            "replica.socket.timeout.ms": 5000,
            "num.network.threads": 1,
            "num.io.threads": 2,
        }
        # A later line wins.
        return "\n".join([*(file.read_text() for file in SHARED_SETTINGS), properties(own)])


def login(user: str, password: str) -> dict[str, str]:
    return {
        "bootstrap.servers": ",".join(f"broker-{node}:9092" for node in NODES),
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.username": user,
        "sasl.password": password,
    }


def properties(settings: dict[str, object] | dict[str, str]) -> str:
    return "".join(f"{key}={value}\n" for key, value in settings.items())
