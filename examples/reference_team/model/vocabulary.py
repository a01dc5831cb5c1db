"""Texts and chats as a model's tokens."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer


def model_file(model: str, name: str) -> Path:
    """A file of the model in that folder, or else of the one with that name on the hub."""
    return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))


class Vocabulary:
    def __init__(self, model: str) -> None:
        self._tokenizer = Tokenizer.from_str(model_file(model, "tokenizer.json").read_text(encoding="utf-8"))
        # A text that spells out a control token stays text, and cannot open a turn of its own.
        self._tokenizer.encode_special_tokens = True
        start, end = map(self._tokenizer.token_to_id, ("<|im_start|>", "<|im_end|>"))
        if start is None or end is None:
            raise ValueError(f"{model} does not use the ChatML format")
        self._start_of_turn: int = start
        self.end_of_turn: int = end
        self.closing = [end, *self.encode("\n"), *self.prompt([])]

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens))

    def prompt(self, chat: Iterable[Mapping[str, str]]) -> list[int]:
        """A chat, up to where the assistant's answer begins."""
        tokens = []
        for turn in chat:
            words = self.encode(f"{turn['role']}\n{turn['content']}")
            tokens += [self._start_of_turn, *words, self.end_of_turn, *self.encode("\n")]
        return [*tokens, self._start_of_turn, *self.encode("assistant\n")]
