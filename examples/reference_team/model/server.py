"""The model behind `/v1/chat/completions`, on loopback: greedy, unstreamed and one request at a time."""

import json
import os
from collections import deque
from typing import Any

from aiohttp import web

from .llama import Context, Llama

_KEPT_PROMPTS = 6
_USUAL_LIMIT = 256


class Completions:
    """Keeps the latest prompts' keys and values, so that a shared start is read once."""

    def __init__(self, model: Llama) -> None:
        self._model = model
        self._recent: deque[tuple[list[int], Context]] = deque([([], model.context(0))], _KEPT_PROMPTS)

    def complete(self, request: Any) -> dict[str, Any]:  # noqa: ANN401
        model, (chat, limit) = self._model, _checked(request)
        prompt = model.vocabulary.prompt(chat)
        model.check_room(len(prompt) + limit)
        shared = [(len(os.path.commonprefix([prompt[:-1], tokens])), kept) for tokens, kept in self._recent]
        cached, nearest = max(shared, key=lambda pair: pair[0])
        context = nearest.prefix(cached, len(prompt) - cached + limit)
        tokens = model.generate(model.embeddings[prompt[cached:]], limit, context)
        self._recent.append((prompt, context))
        message = {"role": "assistant", "content": model.vocabulary.decode(tokens)}
        return {
            "object": "chat.completion",
            "model": model.name,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop" if len(tokens) < limit else "length"}],
            "usage": {
                "prompt_tokens": len(prompt),
                "completion_tokens": len(tokens),
                "total_tokens": len(prompt) + len(tokens),
                "prompt_tokens_details": {"cached_tokens": cached},
            },
        }


def _checked(request: object) -> tuple[list[dict[str, str]], int]:
    if not isinstance(request, dict) or not isinstance(chat := request.get("messages"), list) or not chat:
        raise ValueError("the request needs a list of messages")
    for turn in chat:
        match turn:
            case {"role": "system" | "user" | "assistant", "content": str(text)}:
                text.encode()
            case _:
                raise ValueError("a message needs a text as its content, and the role system, user or assistant")
    if not isinstance(limit := request.get("max_tokens", _USUAL_LIMIT), int) or limit < 1:
        raise ValueError("max_tokens must be a whole number from 1")
    if request.get("temperature") or request.get("stream") or request.get("tools"):
        raise ValueError("this server has no sampling, streams or tools")
    return chat, limit


def serve(model: str, port: int) -> None:
    completions = Completions(Llama(model))

    async def complete(request: web.Request) -> web.Response:
        try:
            return web.json_response(completions.complete(json.loads(await request.read())))
        except ValueError as error:
            return web.json_response({"error": {"message": str(error)}}, status=400)

    application = web.Application()
    application.router.add_post("/v1/chat/completions", complete)
    ready = f"{model} is at http://127.0.0.1:{port}/v1"
    web.run_app(application, host="127.0.0.1", port=port, print=lambda _: print(ready, flush=True))
