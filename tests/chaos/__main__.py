"""Runs a team on three brokers under faults, and checks that no mail is lost, duplicated, reordered or misdelivered.

$SIDEBAND_BIN is the binary to test.
"""

import argparse
import json
import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from . import sandbox, site
from .errors import Failure
from .report import FAILOVER_LIMIT, Report
from .schedule import KINDS
from .trial import Trial

LONG = {"messages": 1_000_000, "faults": 100}
SHORT = {"messages": 3000, "faults": 6}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m chaos", description=__doc__)
    parser.add_argument("--short", action="store_true", help="for CI: a small run, in which no time is a failure")
    for name, what in (("messages", "messages to have accepted"), ("faults", "faults to inject")):
        parser.add_argument(f"--{name}", type=int, help=f"{what} (default: {LONG[name]}, or {SHORT[name]} if short)")
    kinds = [kind.name for kind in KINDS]
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds, metavar="KIND", help="of %(choices)s")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1 << 32), help="chooses faults and messages")
    parser.add_argument("--out", type=Path, metavar="JSON", help="where to write the report")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    parser.set_defaults(**(SHORT if parser.parse_args().short else LONG))
    return parser.parse_args()


def outside(options: argparse.Namespace, binary: Path) -> int:
    """Runs this program again in the sandbox."""
    fetched = site.fetch(binary)
    folder = Path(tempfile.mkdtemp(prefix="sideband-chaos-"))
    (folder / "fetched.json").write_text(json.dumps(fetched))
    print(f"Seed {options.seed}. Logs and diaries are in {folder}, which stays unless the run passes.", flush=True)
    again = [sys.executable, "-m", "chaos", *sys.argv[1:], f"--seed={options.seed}", f"--inside={folder}"]
    if (status := sandbox.run_inside(*again)) == 0:
        shutil.rmtree(folder)
    return status


def inside(options: argparse.Namespace, binary: Path) -> int:
    if os.getpid() != 1:
        raise Failure("--inside changes mounts and networks, and is only for the sandbox")
    report, fetched = Report(options.seed), json.loads((options.inside / "fetched.json").read_text())
    kinds = [kind for kind in KINDS if kind.name in options.kinds]
    try:
        Trial(site.Site(binary, fetched, options.inside), report).run(options.messages, options.faults, kinds)
    except Failure as failure:
        report.failures.append(str(failure))
    if not options.short and (slowest := max(report.failovers(), default=0)) >= FAILOVER_LIMIT:
        report.failures.append(f"a failover took {slowest} s, and must take less than {FAILOVER_LIMIT} s")
    print(f"\n{report.text()}", flush=True)
    if options.out:
        options.out.write_text(f"{json.dumps(report.to_json(), indent=2)}\n")
    return int(bool(report.failures))


def main() -> int | str:
    options = parse()
    if not (binary := shutil.which(os.environ.get("SIDEBAND_BIN", ""))):
        return "set SIDEBAND_BIN to the sideband binary"
    try:
        return (inside if options.inside else outside)(options, Path(binary).absolute())
    except Failure as failure:
        return str(failure)
    except KeyboardInterrupt:
        return "interrupted"


sys.exit(main())
