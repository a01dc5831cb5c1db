"""The wire measure on recorded Magentic-One runs, played through a stack with the default limits."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from sideband import AsyncClient

from ..dispatch import PATIENCE
from ..model.vocabulary import Vocabulary
from .stage import Stack, Team

_HUMAN, _LEAD = "human", "orchestrator"


@dataclass(frozen=True)
class Turn:
    sender: str
    recipient: str
    text: str


def read(folder: Path) -> dict[str, list[Turn]]:
    """The messages of each recording. A `role` is the speaker and, after `->`, the addressee; a thought is not sent."""
    recordings = {}
    for file in sorted(folder.glob("*.json")):
        try:
            history = json.loads(file.read_bytes())["history"]
            sent = [entry for entry in history if not entry["role"].endswith("(thought)") and entry["content"].strip()]
            recordings[file.stem] = [_turn(entry["role"], entry["content"]) for entry in sent]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{file} is not a recorded run: {error!r}") from None
    return {name: turns for name, turns in recordings.items() if turns}


def _turn(role: str, text: str) -> Turn:
    sender, _, aside = role.partition(" (")
    usual = _HUMAN if _name(sender) == _LEAD else _LEAD
    return Turn(_name(sender), _name(aside) if aside.startswith("->") else usual, text)


def _name(words: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", words.lower()))


async def play(stack: Stack, scratch: Path, vocabulary: Vocabulary, turns: list[Turn]) -> dict[str, int]:
    """`text` is every message whole, `delivered` what arrives, and `fetched` the rest, once for each reader."""
    names = {name for turn in turns for name in (turn.sender, turn.recipient)} | {_HUMAN, _LEAD}
    agents = [{"name": name, "supervisor": _HUMAN if name == _LEAD else _LEAD} for name in sorted(names - {_HUMAN})]
    async with Team(stack, scratch, f"humans: [{_HUMAN}]\nagents: {json.dumps(agents)}") as team:
        clients = {name: await team.client(name, is_metered=False) for name in names}
        ledger, held = team.ledger, set()
        for turn in turns:
            sender, reader = clients[turn.sender], clients[turn.recipient]
            is_downward = turn.sender in (_HUMAN, _LEAD) and turn.recipient != _HUMAN
            sent = await (sender.direct(turn.recipient, turn.text) if is_downward else sender.report(turn.text))
            reader.see(sent.id)
            mail = (await reader.inbox(wait=PATIENCE)).messages
            await reader.mark_shown(message.id for message in mail)
            (message,) = [message for message in mail if message.id == sent.id]
            ledger.note("text", turn.text)
            ledger.note_delivery(message)
            if message.reference and (turn.recipient, message.reference) not in held:
                held.add((turn.recipient, message.reference))
                start, rest = await _start_and_rest(reader, message.text, message.reference)
                if start + rest != turn.text:
                    raise RuntimeError(f"the preview and the rest of message {message.id} are not what was sent")
                ledger.note("fetched", rest)
        return dict(ledger.take(vocabulary.encode))


async def _start_and_rest(reader: AsyncClient, preview: str, reference: str) -> tuple[str, str]:
    """A preview is a body's start, an ellipsis and a line about the reference. `whole_text` would fetch it again."""
    start = preview.rpartition("…\n")[0]
    return start, (await reader.get(reference, len(start.encode()))).decode()
