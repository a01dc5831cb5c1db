"""A model at any OpenAI-compatible endpoint."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import aiohttp

from .model import DEFAULT_MODEL

LOCAL_PORT = 8420


class ModelFailed(RuntimeError):
    pass


@dataclass(frozen=True)
class Skill:
    """How to ask for one kind of answer. A small model follows examples better than rules."""

    instruction: str
    examples: Sequence[tuple[str, str]]
    most_tokens: int

    def chat(self, request: str) -> list[dict[str, str]]:
        turns = [("system", self.instruction)]
        for asked, answered in self.examples:
            turns += [("user", asked), ("assistant", answered)]
        return [{"role": role, "content": content} for role, content in [*turns, ("user", request)]]


class Chat:
    """The model `OPENAI_MODEL` at `OPENAI_BASE_URL`, or else the local one."""

    def __init__(self) -> None:
        self._url = os.environ.get("OPENAI_BASE_URL", "").rstrip("/")
        # A key that is set for another service is not sent to whatever listens on the local port.
        key = self._url and os.environ.get("OPENAI_API_KEY")
        self._headers = {"authorization": f"Bearer {key}"} if key else {}
        self._url = self._url or f"http://127.0.0.1:{LOCAL_PORT}/v1"
        self._model = os.environ.get("OPENAI_MODEL", DEFAULT_MODEL)

    async def ask(self, skill: Skill, request: str) -> str:
        body = {"model": self._model, "messages": skill.chat(request), "max_tokens": skill.most_tokens}
        match await self.complete(body | {"temperature": 0}):
            case {"choices": [{"message": {"content": str(answer)}}, *_]}:
                return answer.strip()
        raise ModelFailed(f"the model at {self._url} gave no text")

    async def complete(self, body: dict[str, object]) -> Any:  # noqa: ANN401
        try:
            async with aiohttp.request(
                "POST", f"{self._url}/chat/completions", json=body, headers=self._headers
            ) as got:
                if not got.ok:
                    raise ModelFailed(f"the model at {self._url} answered {got.status}: {await got.text():.300}")
                return await got.json()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise ModelFailed(f"no answer from the model at {self._url}: {str(error) or 'it took too long'}") from None
