"""The figures beside their targets, with the cause of each shortfall."""

from dataclasses import dataclass

from .figures import Json
from .modes import PLAIN


@dataclass(frozen=True)
class Verdict:
    measured: str
    is_met: bool

    @property
    def word(self) -> str:
        return "met" if self.is_met else "missed"


@dataclass(frozen=True)
class Target:
    """It has a verdict against each plain mode, or only one if it is no comparison."""

    name: str
    verdicts: list[Verdict]
    cause: str

    @property
    def shortfall(self) -> str:
        return "" if all(verdict.is_met for verdict in self.verdicts) else self.cause


def judge(figures: Json) -> list[Target]:
    modes = figures["modes"]
    return [_wire(figures), _prompt(figures), _correctness(modes), _false_hits(figures), _warm(figures)]


def _savings(figures: Json, key: str, least: float) -> list[Verdict]:
    shares = figures[key], figures[f"{key}_against_lean"]
    return [Verdict(f"{abs(share):.1%} {'more' if share < 0 else 'fewer'}", share >= least) for share in shares]


def _wire(figures: Json) -> Target:
    mode = figures["modes"]["structured"]
    wire, router, fetched = (mode[f"{part}_tokens"]["mean"] for part in ("wire", "router", "fetched"))
    cause = (
        f"Of {wire:.0f} tokens a task, {router:.0f} are the router's lines that a task is done or accepted, which "
        f"quote its goal and which plain messages do without. {fetched:.0f} are fetched: a reference spares a passage "
        f"the trip through the planner, but its reader still needs it. The other {wire - router - fetched:.0f} are the "
        "question, which goes to each agent, the references and the results."
    )
    return Target("At least 93% fewer wire tokens", _savings(figures, "wire_tokens_saved", 0.93), cause)


def _prompt(figures: Json) -> Target:
    hit_rate = figures["modes"]["structured"]["hit_rate"]["mean"]
    cause = (
        "A model reads its instructions, examples and evidence however they arrive. "
        f"Only a hit in memory spares them, and {hit_rate:.0%} of the tasks were hits."
    )
    return Target("At least 80% fewer prompt tokens", _savings(figures, "prompt_tokens_saved", 0.8), cause)


def _correctness(modes: Json) -> Target:
    mine, theirs = modes["structured"]["correct"]["mean"], [modes[mode]["correct"]["mean"] for mode in PLAIN]
    verdicts = [Verdict(f"{mine:.1%} against {other:.1%}", round(mine - other, 9) >= 0) for other in theirs]
    worse = [
        f"{group} than {mode}"
        for mode in PLAIN
        for group, share in modes["structured"]["correct_by_group"].items()
        if share < modes[mode]["correct_by_group"][group]
    ]
    return Target("Correctness no lower", verdicts, f"It is right less often in {', and in '.join(worse)}.")


def _false_hits(figures: Json) -> Target:
    taken = (
        f"“{one['reused_from']}” for “{one['task']['question']}”" for one in figures["outcomes"] if one["false_hit"]
    )
    verdict = Verdict(str(figures["false_hits"]), figures["false_hits"] == 0)
    return Target("No false hit", [verdict], f"Memory took {'; '.join(dict.fromkeys(taken))}.")


def _warm(figures: Json) -> Target:
    ms, hit_rate = figures["warm_task_ms"], figures["modes"]["warm"]["hit_rate"]["mean"]
    cause = (
        "A hit is a lookup in memory, a write to the journal, a fetch of the result and another write to accept it, "
        f"one after another. {hit_rate:.0%} of the warm tasks were hits; any other goes to the agents again."
    )
    return Target("A warm task in 10 ms, at the median", [Verdict(f"{ms:.1f} ms", ms <= 10)], cause)
