"""A recorded Magentic-One run: a list of turns whose `role` is the speaker and, after `->`, the addressee."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

HUMAN = "human"
LEAD = "orchestrator"


@dataclass(frozen=True)
class Turn:
    speaker: str
    # Nobody, for a thought.
    to: str | None
    text: str

    @property
    def is_report(self) -> bool:
        return self.to == supervisor(self.speaker)


def supervisor(member: str) -> str | None:
    return {HUMAN: None, LEAD: HUMAN}.get(member, LEAD)


def load() -> list[Turn]:
    recorded = sorted(Path(os.environ["DATA"], "team-runs").glob("*.json")) if os.environ.get("DATA") else []
    file = recorded[0] if recorded else Path(__file__).with_name("made-up-run.json")
    return [_turn(turn["role"].lower(), turn["content"]) for turn in json.loads(file.read_text())["history"]]


def _turn(role: str, text: str) -> Turn:
    speaker, _, note = role.removesuffix(")").partition(" (")
    if note == "thought":
        return Turn(speaker, None, text)
    return Turn(speaker, note.removeprefix("-> ") if note.startswith("-> ") else supervisor(speaker) or LEAD, text)
