"""A client and a model that note all that an agent receives, so that the agents need not know of the experiment."""

import json
import math
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from sideband import Accepted, AsyncClient, AsyncSubscription, Awaited, Hit, Inbox, Message, TaskRecord
from sideband.references import Referring

from ..chat import Chat, ModelFailed
from ..dispatch import heading


class Ledger:
    """A file to which every process of a team appends, always before it acts on what it has received."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._read_bytes = 0
        file.touch()

    def note(self, kind: str, *parts: object) -> None:
        """Each part is a text, or JSON. The kinds `delivered` and `fetched` make up the wire."""
        texts = (part if isinstance(part, str) else _compact(part) for part in parts if part not in (None, ""))
        self._append({"kind": kind, "text": "\n".join(texts)})

    def note_delivery(self, message: Message) -> None:
        self.note("delivered", message.text, message.payload)
        if words := heading(message):
            self.note("router", words)

    def count(self, **amounts: int) -> None:
        self._append(amounts)

    def take(self, tokenize: Callable[[str], list[int]]) -> Counter[str]:
        """The sums of all that was noted since the last call."""
        with self.file.open("rb") as file:
            file.seek(self._read_bytes)
            entries = [json.loads(line) for line in file]
            self._read_bytes = file.tell()
        sums: Counter[str] = Counter()
        for entry in entries:
            if kind := entry.get("kind"):
                tokens, size = len(tokenize(entry["text"])), len(entry["text"].encode())
                entry = {kind: 1, f"{kind}_tokens": tokens, f"{kind}_bytes": size}
            sums.update(entry)
        for unit in ("tokens", "bytes"):
            sums[f"wire_{unit}"] = sums[f"delivered_{unit}"] + sums[f"fetched_{unit}"]
        return sums

    def _append(self, entry: object) -> None:
        with self.file.open("ab", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class _MeteredSubscription(AsyncSubscription):
    ledger: Ledger

    def _pop(self) -> Message:
        # Every way of reading a subscription comes through here.
        message = super()._pop()
        self.ledger.note_delivery(message)
        return message


class MeteredClient(AsyncClient):
    def __init__(self, url: str, token: str, ledger: Ledger) -> None:
        super().__init__(url, token)
        self._ledger = ledger
        self._found: list[Hit] = []

    @classmethod
    def of_process(cls, ledger: Ledger) -> Self:
        return cls(os.environ["SIDEBAND_URL"], os.environ["SIDEBAND_TOKEN"], ledger)

    def subscribe(self, cursor: int = 0) -> AsyncSubscription:
        subscription = _MeteredSubscription(self._connection, cursor)
        subscription.ledger = self._ledger
        return self._keep(subscription)

    async def inbox(self, **options: Any) -> Inbox:  # noqa: ANN401
        inbox = await super().inbox(**options)
        for message in inbox.messages:
            self._ledger.note_delivery(message)
        return inbox

    async def finish_task(
        self, id: int, note: str = "", *, output: object = None, confidence: float | None = None
    ) -> Accepted:
        if isinstance(output, dict):
            passages = output.get("best", []) + output.get("rest", [])
            self._ledger.note("referred", *(hit.text for hit in self._found if hit.id in passages))
        return await super().finish_task(id, note, output=output, confidence=confidence)

    async def task_by_id(self, id: int) -> TaskRecord:
        task = await super().task_by_id(id)
        self._ledger.note("fetched", task.goal, task.capability, task.input, task.note, task.output)
        return task

    async def wait(self, id: int, seconds: float = math.inf) -> Awaited:
        awaited = await super().wait(id, seconds)
        self._ledger.note("fetched", awaited.text)
        return awaited

    async def unit(self, id: int) -> Hit:
        hit = await super().unit(id)
        self._ledger.note("fetched", hit.text, hit.payload)
        return hit

    async def get(self, reference: Referring, start: int = 0, end: int | None = None) -> bytes:
        content = await super().get(reference, start, end)
        self._ledger.note("fetched", content.decode())
        return content

    async def recall(self, query: str = "", limit: int = 5, **filters: Any) -> list[Hit]:  # noqa: ANN401
        self._found = await super().recall(query, limit, **filters)
        self._ledger.note("searched", query, *(hit.text for hit in self._found))
        return self._found


class MeteredChat(Chat):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger

    async def complete(self, body: dict[str, object]) -> Any:  # noqa: ANN401
        try:
            completion = await super().complete(body)
            match completion:
                case {"usage": {"prompt_tokens": int(prompt), "completion_tokens": int(written)}}:
                    self._ledger.count(model_calls=1, prompt_tokens=prompt, completion_tokens=written)
                    return completion
            raise ModelFailed("the endpoint does not report its usage of tokens")
        except ModelFailed:
            self._ledger.count(model_failures=1)
            raise
