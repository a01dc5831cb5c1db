"""Prints how many of the texts on stdin, a JSON array, fastembed encodes in a second."""

import json
import sys
import time

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

MODEL = "Xenova/all-MiniLM-L6-v2"


def rate(model: TextEmbedding, texts: list[str], batch_size: int) -> float:
    start = time.perf_counter()
    count = sum(1 for _ in model.embed(texts, batch_size=batch_size))
    return count / (time.perf_counter() - start)


def main() -> None:
    # Sorted, so that it pads as little as it can.
    texts = sorted(json.load(sys.stdin), key=len)
    TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), dim=384)
    model = TextEmbedding(MODEL)
    rate(model, texts[:64], 16)
    print(max(rate(model, texts, batch_size) for batch_size in (16, 256)))


if __name__ == "__main__":
    main()
