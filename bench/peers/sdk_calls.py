"""Prints the median milliseconds of calls of Sideband's Python SDK. The job is JSON on stdin."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from sideband import Client


def median_ms(call: Callable[[int], object], runs: int) -> float:
    times = []
    for run in range(runs):
        start = time.perf_counter()
        call(run)
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)


def main() -> None:
    job = json.load(sys.stdin)
    with Client(job["url"], job["token"]) as client:
        stored = client.put(Path(job["object"]))
        calls: dict[str, Callable[[int], object]] = {
            "tell": lambda run: client.tell("agent-7", f"From Python, run {run}"),
            "inbox_whole": lambda _: client.inbox(peek=True),
            "status": lambda run: client.set_status(progress=str(run)),
            "board": lambda _: client.board(),
            "claims": lambda _: client.claims(),
            "tasks": lambda _: client.tasks(),
            "remember": lambda run: client.remember(f"From Python, run {run}"),
            "recall": lambda run: client.recall(f"What did run {run} find?"),
            "put": lambda _: client.put(Path(job["object"])),
            "get": lambda _: client.get(stored),
        }
        print(json.dumps({name: median_ms(call, job["runs"]) for name, call in calls.items()}))


if __name__ == "__main__":
    main()
