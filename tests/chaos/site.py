"""Where a run takes place: its programs, folders and network."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from .network import Network
from .process import Process
from .sandbox import mount_in_memory, run


class Site:
    def __init__(self, binary: Path, fetched: dict[str, str], folder: Path) -> None:
        self.binary = binary
        self.programs, self.kafka_jars = Path(fetched["programs"]), Path(fetched["kafka_jars"])
        # These two outlast a run that fails.
        self.logs, self.diaries = folder / "logs", folder / "diaries"
        self.logs.mkdir()
        self.diaries.mkdir()
        self.data = mount_in_memory(folder / "data")
        self.network = Network(self.data / "network")

    def home(self, name: str) -> Path:
        (self.data / name).mkdir(exist_ok=True)
        return self.data / name

    def process(self, name: str, command: Sequence[str | Path], **variables: str) -> Process:
        """On a new host, and not yet started."""
        return Process(self.network.add(name), command, self.home(name), self.logs, **variables)


def fetch(binary: Path) -> dict[str, str]:
    """Fills the cache, which needs the real network, and says where its parts are."""
    return json.loads(run(binary, "fetch", "--json", env=dict(os.environ)))
