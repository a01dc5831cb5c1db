"""A soft prompt as a request to vLLM, which must run with `--enable-prompt-embeds`."""

import base64
import io
import pickle
import struct
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray


def completion_request(model: str, prompt: NDArray[Any], most_tokens: int) -> dict[str, object]:
    """The body for `/v1/completions`. The embeddings must already have the model's chat template around them."""
    return {"model": model, "prompt_embeds": _encoded(prompt), "max_tokens": most_tokens, "temperature": 0}


def chat_part(embeddings: NDArray[Any]) -> dict[str, str]:
    """A part of a message's content for `/v1/chat/completions`, where the server applies the template."""
    return {"type": "prompt_embeds", "data": _encoded(embeddings)}


def _encoded(rows: NDArray[Any]) -> str:
    """Base64 of the archive that `torch.save` writes, made without PyTorch."""
    if rows.ndim != 2 or not rows.size or "float" not in rows.dtype.name or not np.isfinite(rows).all():
        raise ValueError(f"vLLM takes finite floats of shape (tokens, hidden size); this is {rows.dtype} {rows.shape}")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", _pickled_tensor(*rows.shape))
        archive.writestr("archive/byteorder", "little")
        archive.writestr("archive/data/0", rows.astype("<f4").tobytes())
        archive.writestr("archive/version", "3\n")
    return base64.b64encode(file.getvalue()).decode()


def _pickled_tensor(count: int, width: int) -> bytes:
    """`_rebuild_tensor_v2(storage, offset, shape, strides, requires_grad, hooks)`, over the floats in `data/0`."""

    def named(module: str, name: str) -> bytes:
        return pickle.GLOBAL + f"{module}\n{name}\n".encode()

    def text(value: str) -> bytes:
        return pickle.BINUNICODE + struct.pack("<I", len(value)) + value.encode()

    def number(value: int) -> bytes:
        return pickle.BININT + struct.pack("<i", value)

    def row(*items: bytes) -> bytes:
        return pickle.MARK + b"".join(items) + pickle.TUPLE

    storage = row(text("storage"), named("torch", "FloatStorage"), text("0"), text("cpu"), number(count * width))
    shape, strides = row(number(count), number(width)), row(number(width), number(1))
    hooks = named("collections", "OrderedDict") + pickle.EMPTY_TUPLE + pickle.REDUCE
    arguments = row(storage + pickle.BINPERSID, number(0), shape, strides, pickle.NEWFALSE, hooks)
    return pickle.PROTO + b"\2" + named("torch._utils", "_rebuild_tensor_v2") + arguments + pickle.REDUCE + pickle.STOP
