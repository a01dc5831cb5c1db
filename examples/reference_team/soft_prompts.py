"""A prompt as a model's token embeddings, and latent thoughts as its hidden states. Both travel as handles."""

import asyncio
import hashlib
from collections.abc import Iterable, Mapping

import numpy as np

from sideband import AsyncClient, Capability, Handle
from sideband.references import Referring

from .dispatch import Done, Order, Result, delegate
from .model.llama import Floats, Llama

CONTINUE = Capability(
    "continue",
    "Generates from a soft prompt",
    input_schema={
        "type": "object",
        "properties": {
            "prompt": {"type": "object"},
            "thoughts": {"type": ["object", "null"]},
            "most_tokens": {"type": "integer", "minimum": 1},
        },
        "required": ["prompt", "thoughts", "most_tokens"],
    },
)


def embed(model: Llama, chat: Iterable[Mapping[str, str]]) -> Floats:
    return model.embeddings[model.vocabulary.prompt(chat)]


def think(model: Llama, prompt: Floats, steps: int) -> Floats:
    """The last layer's hidden states, when each is fed back in the place of the token that it would have chosen."""
    context = model.context(len(prompt) + steps)
    thoughts = [model.read(prompt, context)]
    while len(thoughts) < steps:
        thoughts.append(model.read(_as_inputs(thoughts[-1][None], prompt), context))
    return np.stack(thoughts)


async def hand_over(
    me: AsyncClient, model: Llama, prompt: Floats, most_tokens: int, thoughts: Floats | None = None
) -> Done:
    """Has another agent generate from handles alone. The output has its `tokens`, and a `digest` of what it read."""

    async def share(rows: Floats | None) -> Handle | None:
        return None if rows is None else await me.put_tensor(rows, model.fingerprint)

    handles = {"prompt": await share(prompt), "thoughts": await share(thoughts), "most_tokens": most_tokens}
    return await delegate(me, CONTINUE, "Continue the prompt", handles)


async def continue_prompt(me: AsyncClient, model: Llama, task: Order) -> Result:
    rows = prompt = await receive(me, model, task.input["prompt"])
    thoughts = None
    if task.input["thoughts"] is not None:
        thoughts = await receive(me, model, task.input["thoughts"])
        # At the end of the last turn, so that the answer begins as any other does.
        closing = len(model.vocabulary.closing)
        rows = np.concatenate([prompt[:-closing], _as_inputs(thoughts, prompt), prompt[-closing:]])
    # On a thread, so that the agent's heartbeats go on.
    tokens = await asyncio.to_thread(model.generate, rows, int(task.input["most_tokens"]))
    return Result(model.vocabulary.decode(tokens), {"tokens": tokens, "digest": digest(prompt, thoughts)})


async def receive(me: AsyncClient, model: Llama, handle: Referring) -> Floats:
    """Refuses a tensor for any other model, and one that this model could not read."""
    rows = await me.get_tensor(handle, model.fingerprint)
    if rows.dtype != np.float32 or rows.shape[1:] != (model.width,) or not len(rows) or not np.isfinite(rows).all():
        raise ValueError(f"the model reads rows of {model.width} finite float32; this is {rows.dtype} {rows.shape}")
    return rows


def digest(prompt: Floats, thoughts: Floats | None = None) -> str:
    return hashlib.sha256(b"".join(rows.tobytes() for rows in (prompt, thoughts) if rows is not None)).hexdigest()[:16]


def _as_inputs(thoughts: Floats, prompt: Floats) -> Floats:
    """A hidden state is far longer than an embedding, so it is scaled to the mean length of the prompt's."""
    lengths = np.linalg.norm(thoughts, axis=1, keepdims=True).clip(min=1e-6)
    scaled: Floats = thoughts / lengths * np.linalg.norm(prompt, axis=1).mean()
    return scaled
