"""From outcomes to the figures of the report."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median, stdev
from typing import Any

import numpy as np

from .latent import WAYS, Trial
from .modes import MODES, PLAIN
from .runs import Outcome

Json = dict[str, Any]

# Student's t for a 95% interval, by the number of rounds.
_T = {2: 12.706, 3: 4.303, 4: 3.182, 5: 2.776, 6: 2.571, 7: 2.447, 8: 2.365, 9: 2.306, 10: 2.262}
MOST_ROUNDS = max(_T)

_PER_TASK: dict[str, Callable[[Outcome], float]] = {
    "messages": lambda outcome: outcome.costs["delivered"],
    "state_bytes": lambda outcome: outcome.costs["referred_bytes"],
    "hit_rate": lambda outcome: outcome.reused_from is not None,
    "correct": lambda outcome: outcome.correct,
}
_COSTS = (
    *("wire_tokens", "fetched_tokens", "router_tokens", "wire_bytes", "socket_bytes", "searched_tokens"),
    *("model_calls", "prompt_tokens", "completion_tokens"),
)
_SAVINGS = ("wire_tokens", "wire_bytes", "socket_bytes", "prompt_tokens")


def interval(rounds: Sequence[float]) -> Json:
    """The mean, and half the width of its 95% interval, which one round does not have."""
    margin = _T[len(rounds)] * stdev(rounds) / math.sqrt(len(rounds)) if len(rounds) > 1 else None
    return {"mean": fmean(rounds), "margin": margin}


def headline(modes: Json) -> Json:
    structured, warm = modes["structured"], modes["warm"]
    return {
        "wire_tokens_saved": structured["saved_against"]["text"]["wire_tokens"]["mean"],
        "prompt_tokens_saved": structured["saved_against"]["text"]["prompt_tokens"]["mean"],
        "wire_tokens_saved_against_lean": structured["saved_against"]["lean"]["wire_tokens"]["mean"],
        "prompt_tokens_saved_against_lean": structured["saved_against"]["lean"]["prompt_tokens"]["mean"],
        "false_hits": structured["false_hits"] + warm["false_hits"],
        "warm_task_ms": warm["ms"]["p50"],
        "correct_structured": structured["correct"]["mean"],
        "correct_text": modes["text"]["correct"]["mean"],
        "correct_lean": modes["lean"]["correct"]["mean"],
    }


def of_modes(outcomes: Sequence[Outcome]) -> Json:
    numbers = sorted({outcome.round for outcome in outcomes})
    runs = {mode: [[one for one in outcomes if (one.mode, one.round) == (mode, n)] for n in numbers] for mode in MODES}
    return {mode: _of_mode(runs, mode) for mode in MODES}


def _of_mode(runs: Mapping[str, list[list[Outcome]]], mode: str) -> Json:
    def per_task(mode: str, cost: str) -> list[float]:
        return [fmean(outcome.costs[cost] for outcome in run) for run in runs[mode]]

    def saved(baseline: str, cost: str) -> Json:
        pairs = zip(per_task(mode, cost), per_task(baseline, cost), strict=True)
        return interval([1 - mine / theirs for mine, theirs in pairs])

    outcomes = [outcome for run in runs[mode] for outcome in run]
    return {
        **{name: interval([fmean(map(of, run)) for run in runs[mode]]) for name, of in _PER_TASK.items()},
        **{cost: interval(per_task(mode, cost)) for cost in _COSTS},
        "saved_against": {baseline: {cost: saved(baseline, cost) for cost in _SAVINGS} for baseline in PLAIN},
        "false_hits": sum(outcome.false_hit for outcome in outcomes),
        "ms": {f"p{rank}": float(np.percentile([one.ms for one in outcomes], rank)) for rank in (50, 90, 99)},
        "correct_by_group": _shares(outcomes, lambda one: one.task.group, _PER_TASK["correct"]),
        "hit_rate_by_kind": _shares(outcomes, lambda one: one.task.kind, _PER_TASK["hit_rate"]),
    }


def _shares(outcomes: Sequence[Outcome], key: Callable[[Outcome], str], of: Callable[[Outcome], float]) -> Json:
    return {name: fmean(of(one) for one in outcomes if key(one) == name) for name in dict.fromkeys(map(key, outcomes))}


def of_trials(trials: Sequence[Trial]) -> Json:
    ways = {way: [trial for trial in trials if trial.way == way] for way in WAYS}
    return {
        way: {
            "questions": len(tried),
            "correct": sum(trial.correct for trial in tried),
            "same_tokens": sum(trial.same_tokens for trial in tried),
            "bit_exact": None if way == "text" else all(trial.bit_exact for trial in tried),
            "median_ms": median(trial.ms for trial in tried),
            "state_bytes": fmean(trial.state_bytes for trial in tried),
            "wire_tokens": fmean(trial.wire_tokens for trial in tried),
        }
        for way, tried in ways.items()
    }


def of_recordings(played: Mapping[str, Mapping[str, int]]) -> Json:
    def savings(sums: Counter[str]) -> Json:
        return {
            "messages": sums["delivered"],
            "text_tokens": sums["text_tokens"],
            "wire_tokens_saved": 1 - sums["wire_tokens"] / sums["text_tokens"],
            "wire_bytes_saved": 1 - sums["wire_bytes"] / sums["text_bytes"],
            "wire_tokens_saved_if_nothing_is_fetched": 1 - sums["delivered_tokens"] / sums["text_tokens"],
        }

    runs = {name: Counter(sums) for name, sums in played.items()}
    return savings(sum(runs.values(), Counter())) | {"runs": {name: savings(sums) for name, sums in runs.items()}}


def faults(figures: Json) -> list[str]:
    """What must hold on any model and machine, unlike the targets."""
    soft = figures["soft_prompts"]["soft prompt"]
    checks = {
        "memory gave the answer to another question": figures["false_hits"] > 0,
        "a soft prompt's output differs from its text's": soft["same_tokens"] < soft["questions"],
        "a tensor changed on its way": any(way["bit_exact"] is False for way in figures["soft_prompts"].values()),
    }
    return [fault for fault, is_found in checks.items() if is_found]
