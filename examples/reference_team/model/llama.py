"""The Llama architecture in NumPy, which spares the example several gigabytes of PyTorch."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ml_dtypes  # noqa: F401  Teaches NumPy the BF16 in which weights are stored.
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from .vocabulary import Vocabulary, model_file

Floats = NDArray[np.float32]

_SUPPORTED = {"model_type": "llama", "hidden_act": "silu", "rope_scaling": None, "attention_bias": False}
# Bounds the attention matrix of a long prompt.
_ROWS_AT_ONCE = 512


@dataclass
class Context:
    """What a model has read: each layer's keys and values, of which the first `length` positions are filled."""

    cache: Floats
    length: int = 0

    def prefix(self, length: int, room: int) -> Context:
        """A copy of the first `length` positions, with space for `room` more."""
        *outer, _, width = self.cache.shape
        cache = np.empty((*outer, length + room, width), np.float32)
        cache[..., :length, :] = self.cache[..., :length, :]
        return Context(cache, length)


class Llama:
    """`name` is a folder, or a model on the hub. Decoding is greedy."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._config: dict[str, Any] = json.loads(model_file(name, "config.json").read_text())
        for key, value in _SUPPORTED.items():
            if self._config.get(key, value) != value:
                raise ValueError(f"{name} has the {key} {self._config[key]}, and only {value} runs here")
        self.vocabulary = Vocabulary(name)
        stored = load_file(model_file(name, "model.safetensors"))
        self._weights = {key.removeprefix("model."): stored.pop(key).astype(np.float32) for key in list(stored)}
        self.embeddings: Floats = self._weights["embed_tokens.weight"]
        self.width: int = self._config["hidden_size"]
        self.most_positions: int = self._config["max_position_embeddings"]
        self._head_width: int = self.width // self._config["num_attention_heads"]

    @cached_property
    def fingerprint(self) -> str:
        """Names the weights, since two models of one name or one width read a vector differently."""
        with model_file(self.name, "model.safetensors").open("rb") as file:
            return "llama-" + hashlib.file_digest(file, "sha256").hexdigest()[:16]

    def context(self, room: int) -> Context:
        """An empty one, with space for `room` positions."""
        self.check_room(room)
        layers, heads = self._config["num_hidden_layers"], self._config["num_key_value_heads"]
        return Context(np.empty((layers, 2, heads, room, self._head_width), np.float32))

    def check_room(self, positions: int) -> None:
        if positions > self.most_positions:
            raise ValueError(f"the prompt and answer take {positions} tokens, of the model's {self.most_positions}")

    def read(self, rows: Floats, context: Context) -> Floats:
        """Adds input embeddings to a context, and gives the last layer's hidden state at the last of them."""
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            states = self._layers(rows[start : start + _ROWS_AT_ONCE], context)
        return self._normalized(states[-1], "norm")

    def generate(self, rows: Floats, limit: int, context: Context | None = None) -> list[int]:
        """The tokens that follow some input embeddings: to the end of the turn, or else `limit` of them."""
        context = context or self.context(len(rows) + limit)
        tokens: list[int] = []
        while len(tokens) < limit:
            token = int(np.argmax(self._weights.get("lm_head.weight", self.embeddings) @ self.read(rows, context)))
            if token == self.vocabulary.end_of_turn:
                break
            tokens.append(token)
            rows = self.embeddings[[token]]
        return tokens

    def _layers(self, states: Floats, context: Context) -> Floats:
        start, end = context.length, context.length + len(states)
        frequencies = self._config["rope_theta"] ** -(np.arange(0, self._head_width, 2) / self._head_width)
        turns = np.exp(1j * np.outer(np.arange(start, end), frequencies)).astype(np.complex64)
        future = np.triu(np.full((len(states), end), -np.inf, np.float32), start + 1)
        for number, cache in enumerate(context.cache[..., :end, :]):
            layer = f"layers.{number}"
            inputs = self._normalized(states, f"{layer}.input_layernorm")
            states = states + self._attend(inputs, f"{layer}.self_attn", cache, turns, future)
            inputs = self._normalized(states, f"{layer}.post_attention_layernorm")
            half_gate = self._project(inputs, f"{layer}.mlp.gate_proj") / 2
            # SiLU, in the form that cannot overflow.
            gated = half_gate * (1 + np.tanh(half_gate)) * self._project(inputs, f"{layer}.mlp.up_proj")
            states = states + self._project(gated, f"{layer}.mlp.down_proj")
        context.length = end
        return states

    def _attend(self, inputs: Floats, name: str, cache: Floats, turns: NDArray[np.complex64], future: Floats) -> Floats:
        count, (keys, values) = len(inputs), cache
        query, key, value = (
            self._project(inputs, f"{name}.{part}_proj").reshape(count, -1, self._head_width).swapaxes(0, 1)
            for part in "qkv"
        )
        keys[:, -count:], values[:, -count:] = _rotated(key, turns), value
        # Several query heads share each head of keys and values.
        grouped = _rotated(query, turns).reshape(len(keys), -1, count, self._head_width) * self._head_width**-0.5
        scores = grouped @ keys[:, None].swapaxes(-1, -2) + future
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (shares @ values[:, None]) / shares.sum(-1, keepdims=True)
        return self._project(mixed.transpose(2, 0, 1, 3).reshape(count, -1), f"{name}.o_proj")

    def _project(self, inputs: Floats, name: str) -> Floats:
        # BLAS is quicker with the large matrix on the left.
        projected: Floats = (self._weights[f"{name}.weight"] @ inputs.T).T
        return projected

    def _normalized(self, states: Floats, name: str) -> Floats:
        size = np.sqrt(np.mean(states * states, -1, keepdims=True) + self._config["rms_norm_eps"])
        normalized: Floats = states / size * self._weights[f"{name}.weight"]
        return normalized


def _rotated(heads: Floats, turns: NDArray[np.complex64]) -> Floats:
    """Rotary positions: the two halves of a head are the parts of complex numbers, which each position turns."""
    real, imaginary = np.split(heads, 2, -1)
    turned = (real + 1j * imaginary) * turns
    return np.concatenate([turned.real, turned.imag], -1)
