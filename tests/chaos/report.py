"""What a run found."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from statistics import median
from typing import Any, get_args

from .checker import Anomaly, Kind

FAILOVER_LIMIT = 5.0
EXAMPLES_OF_EACH = 5


@dataclass
class Fault:
    kind: str
    target: str
    # Until all was well again.
    seconds: float
    messages_sent: int
    longest_wait_for_verdict: float
    failover_seconds: float | None

    def line(self) -> str:
        failover = "" if self.failover_seconds is None else f", failover {self.failover_seconds:.2f} s"
        waited = f"longest wait {self.longest_wait_for_verdict:.1f} s"
        return f"{self.kind} ({self.target}): {self.seconds:.1f} s, {self.messages_sent} sent, {waited}{failover}"


@dataclass
class Report:
    seed: int
    failures: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    # Empty if the run ended before the check.
    anomalies: dict[str, int] = field(default_factory=dict)
    planted_and_caught: dict[str, bool] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def add_anomalies(self, anomalies: Iterable[Anomaly]) -> None:
        self.anomalies = dict.fromkeys(get_args(Kind), 0)
        for anomaly in anomalies:
            self.anomalies[anomaly.kind] += 1
            if self.anomalies[anomaly.kind] <= EXAMPLES_OF_EACH:
                self.failures.append(": ".join(anomaly))

    def failovers(self) -> list[float]:
        return [fault.failover_seconds for fault in self.faults if fault.failover_seconds is not None]

    def summary(self) -> dict[str, Any]:
        times = self.failovers()
        return {
            "seconds": self.seconds,
            "counts": self.counts,
            "faults_by_kind": dict(Counter(fault.kind for fault in self.faults).most_common()),
            "failover": {"count": len(times), "median": round(median(times), 2), "slowest": max(times)}
            if times
            else {},
            "anomalies": self.anomalies,
            "planted_and_caught": self.planted_and_caught,
        }

    def to_json(self) -> dict[str, Any]:
        return {"passed": not self.failures} | self.summary() | asdict(self)

    def text(self) -> str:
        lines = [
            f"{_words(title)}: {', '.join(f'{_words(name)} {value}' for name, value in figures.items())}"
            for title, figures in self.summary().items()
            if figures
        ]
        verdict = "FAILED" if self.failures else "passed"
        return "\n".join([*lines, *self.failures, f"{verdict} with seed {self.seed}"])


def _words(name: str) -> str:
    return name.replace("_", " ")
