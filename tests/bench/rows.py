# SPDX-License-Identifier: MIT
"""What is measured. To add a model, add a row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

from devkit import host
from modelzoo.catalogue import fetch

MATMUL_SIZE = 2048


@dataclass(frozen=True)
class Row:
    """A model file and its seeded inputs. With a prompt, it decodes `steps` tokens instead."""

    model: Callable[[Path], Path]  # takes a scratch folder
    inputs: Callable[[], dict[str, np.ndarray]] = dict
    arithmetic: str = "fp32"
    prompt: list[int] = field(default_factory=list)
    steps: int = 0

    @property
    def tolerance(self) -> float:
        """As a share of the largest output. Rounding to 8 bits amplifies any small difference."""
        return {"fp32": 1e-3, "bf16": 2e-2, "int8": 0.15}[self.arithmetic]


def noise(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def matmul(scratch: Path) -> Path:
    shape = [MATMUL_SIZE, MATMUL_SIZE]
    a, c = (onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, shape) for n in "ac")
    b = onnx.numpy_helper.from_array(noise(*shape, seed=1), "b")
    node = onnx.helper.make_node("MatMul", ["a", "b"], ["c"])
    graph = onnx.helper.make_graph([node], "matmul", [a], [c], [b])
    opsets = [onnx.helper.make_opsetid("", 17)]
    path = scratch / "matmul.onnx"
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def matrix() -> dict[str, np.ndarray]:
    return {"a": noise(MATMUL_SIZE, MATMUL_SIZE)}


def fetched(name: str, file: str = "model.onnx") -> Callable[[Path], Path]:
    return lambda _: fetch(name) / file


def images(count: int = 1) -> Callable[[], dict[str, np.ndarray]]:
    return lambda: {"pixels": noise(count, 3, 224, 224)}


def sentence() -> dict[str, np.ndarray]:
    ids = np.random.default_rng(0).integers(1000, 30000, (1, 128))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def audio() -> dict[str, np.ndarray]:
    return {"input_features": noise(1, 80, 3000) / 2}


ROWS = {
    "matmul": Row(matmul, matrix),
    "matmul-bf16": Row(matmul, matrix, "bf16"),
    "resnet18": Row(fetched("resnet18"), images()),
    "resnet50": Row(fetched("resnet50"), images()),
    "vit-base": Row(fetched("vit-base"), images()),
    "minilm": Row(fetched("minilm"), sentence),
    "whisper-encoder": Row(fetched("whisper-tiny", "encoder.onnx"), audio),
    "gpt2-decode": Row(fetched("gpt2"), prompt=list(range(1000, 1016)), steps=48),
    "minilm-int8": Row(fetched("minilm-int8"), sentence, "int8"),
    "mobilenetv2": Row(fetched("mobilenetv2"), images()),
    "resnet50-int8": Row(fetched("resnet50-int8"), images(), "int8"),
    "resnet50-batch10": Row(fetched("resnet50"), images(10)),
}

FASHION_MNIST = Row(
    lambda _: host.ROOT / "samples/models/fashion-mnist.onnx",
    lambda: {"image": noise(1, 1, 28, 28)},
)

# The headline is the geometric mean of every row that runs a model.
HEADLINE = [name for name, row in ROWS.items() if row.model is not matmul]
