"""A client and a model that note all that passes through them, so that the agents need not know of the experiment."""

import json
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from sideband import Accepted, AsyncClient, Draft, Handle, Hit, TaskRecord
from sideband.references import Referring

from ..chat import Chat, ModelFailed


class Ledger:
    """A file to which every process of a team appends, always before the step that lets the next one go on."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._read_bytes = 0
        file.touch()

    def note(self, kind: str, *parts: object) -> None:
        """Content that is `handed`, `fetched`, `searched` or `referred` to: each part a text, or JSON."""
        texts = (part if isinstance(part, str) else _compact(part) for part in parts if part not in (None, ""))
        self._append({"kind": kind, "text": "\n".join(texts)})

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
            sums[f"wire_{unit}"] = sums[f"handed_{unit}"] + sums[f"fetched_{unit}"]
        return sums

    def _append(self, entry: object) -> None:
        with self.file.open("ab", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=Handle.to_json)


class MeteredClient(AsyncClient):
    def __init__(self, url: str, token: str, ledger: Ledger) -> None:
        super().__init__(url, token)
        self._ledger = ledger
        self._found: list[Hit] = []

    @classmethod
    def of_process(cls, ledger: Ledger) -> Self:
        return cls(os.environ["SIDEBAND_URL"], os.environ["SIDEBAND_TOKEN"], ledger)

    async def send(self, draft: Draft) -> Accepted:
        self._ledger.note("handed", draft.text, draft.payload)
        return await super().send(draft)

    async def add_task(self, goal: str, **options: Any) -> Accepted:  # noqa: ANN401
        self._ledger.note("handed", options.get("capability"), goal, options.get("input"))
        return await super().add_task(goal, **options)

    async def finish_task(
        self, id: int, note: str = "", *, output: object = None, confidence: float | None = None
    ) -> Accepted:
        self._ledger.note("handed", note, output)
        if isinstance(output, dict):
            passages = output.get("best", []) + output.get("rest", [])
            self._ledger.note("referred", *(hit.text for hit in self._found if hit.id in passages))
        return await super().finish_task(id, note, output=output, confidence=confidence)

    async def task_by_id(self, id: int) -> TaskRecord:
        task = await super().task_by_id(id)
        if task.reused is not None:
            self._ledger.note("fetched", task.note, task.output)
        return task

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
