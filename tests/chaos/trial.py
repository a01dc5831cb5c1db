"""One run, from starting the cluster to judging its history."""

import gc
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from . import schedule
from .checker import check
from .cluster import Cluster
from .errors import Failure
from .evidence import Evidence
from .faults import Faults
from .planting import catches_planted
from .report import Fault, Report
from .site import Site
from .workload import Workload


class Trial:
    def __init__(self, site: Site, report: Report) -> None:
        self._report, self._random = report, Random(report.seed)
        with self._timed("starting"):
            self._cluster = Cluster(site)
            self._cluster.start()
            self._workload = Workload(site, self._cluster, report.seed)
            self._workload.start()
            self._await_health()

    def run(self, messages: int, faults: int, among: list[schedule.Kind]) -> None:
        with self._timed("under_faults"):
            self._strike_all(schedule.draw(faults, among, self._random), messages)
        with self._timed("finishing"):
            self._finish(messages)
        with self._timed("checking"):
            self._judge()

    def _strike_all(self, kinds: list[schedule.Kind], messages: int) -> None:
        faults, began = Faults(self._cluster, self._workload, self._random), time.monotonic()
        for done, kind in enumerate(kinds):
            seconds_left = schedule.seconds_left(kinds[:done], time.monotonic() - began, kinds[done:])
            self._workload.set_rate((messages - self._workload.accepted) / seconds_left)
            print(time.strftime("%H:%M:%S", time.gmtime()), f"{done + 1}/{len(kinds)}", end=" ", flush=True)
            try:
                self._report.faults.append(fault := self._strike(kind, faults))
            except Failure as failure:
                raise Failure(f"fault {done + 1}, {kind.name}: {failure}") from None
            print(f"{fault.line()}; {self._workload.accepted} accepted so far", flush=True)

    def _strike(self, kind: schedule.Kind, faults: Faults) -> Fault:
        began, sent = time.monotonic(), self._workload.sent
        self._workload.take_longest_wait()
        target, failover = kind.strike(faults)
        self._await_health()
        seconds, waited = round(time.monotonic() - began, 2), round(self._workload.take_longest_wait(), 2)
        return Fault(kind.name, target, seconds, self._workload.sent - sent, waited, failover and round(failover, 3))

    def _await_health(self) -> None:
        self._cluster.await_health()
        self._workload.await_health()

    def _finish(self, messages: int) -> None:
        workload = self._workload
        self._report.counts["accepted_under_faults"] = workload.accepted
        workload.set_rate(messages - workload.accepted)
        while workload.accepted < messages:
            workload.await_any_acceptance()
        try:
            workload.finish()
            workload.await_all_read()
        except Failure as failure:
            # The history may say why.
            self._report.failures.append(str(failure))

    def _judge(self) -> None:
        # A history has millions of objects and no cycles.
        gc.disable()
        report, evidence = self._report, Evidence(self._cluster, self._workload)
        history = evidence.gather()
        outcomes = Counter(send.outcome for send in history.all_sends())
        report.counts |= {outcome: outcomes[outcome] for outcome in ("accepted", "refused", "unknown")} | {
            "deliveries": sum(len(stint.deliveries) for reading in history.readings for stint in reading.stints),
            "retries_in_journal": evidence.retries,
            "repeated_copies": evidence.repeats.skipped,
            "units_remembered": sum(id is not None for id in history.remembered.values()),
        }
        report.add_anomalies(check(history))
        for kind, is_caught in catches_planted(history, self._random).items():
            report.planted_and_caught[kind] = is_caught
            if not is_caught:
                report.failures.append(f"the checker missed a message that was planted as {kind}")

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._report.seconds[phase] = round(time.monotonic() - began, 1)
