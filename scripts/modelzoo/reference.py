# SPDX-License-Identifier: MIT
"""Running the models with ONNX Runtime, which tests and benchmarks compare with."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime


def open_session(
    model: Path, options: onnxruntime.SessionOptions | None = None, *, optimise: bool = True
) -> onnxruntime.InferenceSession:
    options = options or onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """Returns the largest difference, as a share of the largest expected value."""
    if actual.shape != expected.shape:
        return math.inf
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


class Decoder:
    """A language model and the KV cache of one text."""

    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session = session
        self._length = 0
        self._cache = {
            value.name: np.zeros((1, value.shape[1], 0, value.shape[3]), np.float32)
            for value in session.get_inputs()
            if value.name.startswith("past_key_values")
        }
        self._outputs = ["logits", *(n.replace("past_key_values", "present") for n in self._cache)]

    def inputs_for(self, tokens: Sequence[int]) -> dict[str, np.ndarray]:
        total = self._length + len(tokens)
        return {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, total), np.int64),
            "position_ids": np.arange(self._length, total)[None],
            **self._cache,
        }

    def append(self, tokens: Sequence[int]) -> np.ndarray:
        """Returns the logits of the token after these."""
        logits, *present = self._session.run(self._outputs, self.inputs_for(tokens))
        self._cache = dict(zip(self._cache, present, strict=True))
        self._length += len(tokens)
        return np.asarray(logits[0, -1])
