"""The team, and what its members say."""

import json
from functools import lru_cache
from random import Random
from typing import Any, Literal

from .history import Delivery, Letter

Transport = Literal["socket", "sdk", "kafka"]

NAME = "chaos"
TOPICS = f"sideband.{NAME}"
LEAD = "lead"
MEMBERS: dict[str, Transport] = {
    LEAD: "socket",
    "api": "socket",
    "web": "socket",
    "data": "socket",
    "docs": "socket",
    "ops": "sdk",
    "qa": "sdk",
    "feed": "kafka",
}
WORKERS = [member for member in MEMBERS if member != LEAD]
# The member that also remembers things and states its status.
SCRIBE = "qa"
NOTES_PER_TAG = 50
CHANNEL = "news"
SUBSCRIBERS = ("api", "feed", "ops")
# This many messages in a row go the same way, since each topic that a burst touches costs the brokers a request.
SERIES = 20
# The sender of the router's own mail.
SYSTEM = "sideband"


def team_file() -> str:
    """As JSON, which is also YAML."""
    workers = [{"name": worker, "supervisor": LEAD, "channels": [CHANNEL]} for worker in WORKERS]
    return json.dumps(
        {
            "team": NAME,
            "agents": [{"name": LEAD, "channels": [CHANNEL]}, *workers],
            "channels": [{"name": CHANNEL, "subscribes": SUBSCRIBERS}],
            "limits": {"commands_per_second": 100_000},
        }
    )


def compose(seed: int, sender: str, number: int) -> Letter:
    """One in ten is a post, and one in a hundred of a worker's is not allowed."""
    text = f"{sender} {number} für 订单 {seed}"
    roll, worker = _dice(seed, sender, number // SERIES)
    if sender != LEAD and number % 100 == 0:
        return Letter(sender, "direct", "upstream", (worker,), text)
    if roll < 0.1:
        return Letter(sender, "post", "channel", tuple(member for member in SUBSCRIBERS if member != sender), text)
    if sender == LEAD:
        return Letter(sender, "direct", "upstream", (worker,), text)
    if roll < 0.3:
        return Letter(sender, "report", "downstream", (LEAD,), text)
    return Letter(sender, "tell", "peer", (worker,), text)


@lru_cache(maxsize=1)
def _dice(seed: int, sender: str, series: int) -> tuple[float, str]:
    random = Random(f"{seed} {sender} {series}")
    return random.random(), random.choice([worker for worker in WORKERS if worker != sender])


def is_allowed(letter: Letter) -> bool:
    return letter.verb != "direct" or letter.sender == LEAD


def draft(letter: Letter) -> dict[str, Any]:
    """The router works out who gets a report or a post."""
    address = {"post": {"channel": CHANNEL}, "report": {}}.get(letter.verb, {"to": list(letter.to)})
    return {"verb": letter.verb, "text": letter.text, **address}


def delivery(message: dict[str, Any]) -> Delivery:
    """From a message as a gateway or Kafka gives it."""
    letter = Letter(message["from"], message["verb"], message["kind"], tuple(sorted(message["to"])), message["text"])
    return Delivery(message["id"], letter)


def note(number: int) -> tuple[str, str]:
    """A text to remember, and its tag. One search can list all the notes with a tag."""
    return f"Note {number}: the shelf was counted.", f"page-{number // NOTES_PER_TAG}"
