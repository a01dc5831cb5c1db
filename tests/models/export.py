"""Fetches a sentence-transformers BERT from the hub and saves it as ONNX, for a hub copy that has only safetensors.

Usage: export.py NAME FOLDER
"""

import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper, save
from safetensors.numpy import load_file

COPIED = ["tokenizer.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json"]


class Bert:
    def __init__(self, weights: dict[str, np.ndarray], config: dict[str, int | float]) -> None:
        self.weights, self.config = weights, config
        self.nodes: list = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        names = [self.constant(value) if isinstance(value, np.ndarray) else value for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def dense(self, states: str, name: str) -> str:
        product = self.op("MatMul", states, self.weights[f"{name}.weight"].T)
        return self.op("Add", product, self.weights[f"{name}.bias"])

    def norm(self, states: str, name: str) -> str:
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", states, scale, bias, epsilon=self.config["layer_norm_eps"])

    def embed(self) -> str:
        words, places, kinds = (
            self.weights[f"embeddings.{it}_embeddings.weight"] for it in ("word", "position", "token_type")
        )
        used = self.op("Slice", places + kinds[0], np.array([0]), self.op("Shape", "input_ids", start=1))
        return self.norm(self.op("Add", self.op("Gather", words, "input_ids"), used), "embeddings")

    def layer(self, states: str, mask: str, name: str) -> str:
        heads, size = self.config["num_attention_heads"], self.config["hidden_size"]

        def split(part: str, order: list[int]) -> str:
            by_head = self.op(
                "Reshape", self.dense(states, f"{name}.attention.self.{part}"), np.array([0, 0, heads, -1])
            )
            return self.op("Transpose", by_head, perm=order)

        scores = self.op("MatMul", split("query", [0, 2, 1, 3]), split("key", [0, 2, 3, 1]))
        scores = self.op("Add", self.op("Div", scores, np.array(math.sqrt(size / heads), np.float32)), mask)
        mixed = self.op("MatMul", self.op("Softmax", scores), split("value", [0, 2, 1, 3]))
        mixed = self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), np.array([0, 0, size]))
        attended = self.op("Add", self.dense(mixed, f"{name}.attention.output.dense"), states)
        attended = self.norm(attended, f"{name}.attention.output")
        wide = self.op("Gelu", self.dense(attended, f"{name}.intermediate.dense"))
        return self.norm(self.op("Add", self.dense(wide, f"{name}.output.dense"), attended), f"{name}.output")

    def save(self, path: Path) -> None:
        is_token = self.op("Cast", self.op("Unsqueeze", "attention_mask", np.array([1, 2])), to=TensorProto.BOOL)
        mask, states = self.op("Where", is_token, np.array(0, np.float32), np.array(-1e9, np.float32)), self.embed()
        for number in range(int(self.config["num_hidden_layers"])):
            states = self.layer(states, mask, f"encoder.layer.{number}")
        inputs = [
            helper.make_tensor_value_info(it, TensorProto.INT64, ["rows", "tokens"])
            for it in ("input_ids", "attention_mask")
        ]
        output = helper.make_tensor_value_info(states, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "bert", inputs, [output], self.constants)
        save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)]), path)


def main(name: str, folder: str) -> None:
    for file in COPIED:
        Path(folder, file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hf_hub_download(name, file), Path(folder, file))
    config = json.loads(Path(hf_hub_download(name, "config.json")).read_text())
    Bert(load_file(hf_hub_download(name, "model.safetensors")), config).save(Path(folder, "model.onnx"))


if __name__ == "__main__":
    main(*sys.argv[1:])
