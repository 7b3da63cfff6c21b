# SPDX-License-Identifier: MIT
"""The other side: ONNX Runtime on the host, with all its optimisations."""

import json
import math
import time
from pathlib import Path

import numpy as np
import onnxruntime
from rows import Row

from modelzoo.reference import Decoder, open_session


class Peer:
    def __init__(self, row: Row, model: Path, threads: int) -> None:
        self._row = row
        self._inputs = row.inputs()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # We specialise plans to the actual shapes, so it gets to know them too.
        for declared in open_session(model, optimise=False).get_inputs() if self._inputs else []:
            for name, extent in zip(declared.shape, self._inputs[declared.name].shape, strict=True):
                if isinstance(name, str):
                    options.add_free_dimension_override_by_name(name, extent)
        self._session = open_session(model, options)
        self._result = np.empty(0)

    def _infer(self) -> list[float]:
        start = time.perf_counter()
        self._result = self._session.run(None, self._inputs)[0]
        return [time.perf_counter() - start]

    def _decode(self) -> list[float]:
        decoder = Decoder(self._session)
        tokens = [int(decoder.append(self._row.prompt).argmax())]
        seconds = []
        for _ in range(self._row.steps):
            start = time.perf_counter()
            tokens.append(int(decoder.append(tokens[-1:]).argmax()))
            seconds.append(time.perf_counter() - start)
        self._result = np.array(tokens)
        return seconds

    def run(self, count: int) -> list[float]:
        once = self._decode if self._row.prompt else self._infer
        return [seconds for _ in range(count) for seconds in once()]

    def result(self) -> np.ndarray:
        return self._result

    @staticmethod
    def cpu_seconds() -> float:
        return time.process_time()


def count_operations(row: Row, model: Path, scratch: Path) -> int:
    """Counts the multiplies and adds of matmuls and convolutions, done the direct way."""
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(scratch / "profile")
    session = open_session(model, options, optimise=False)
    session.run(None, row.inputs())

    total = 0
    for event in json.loads(Path(session.end_profiling()).read_text()):
        node = event.get("args", {})
        if node.get("op_name") not in ("Conv", "Gemm", "MatMul", "MatMulInteger"):
            continue
        inputs, outputs = (
            [shape for value in node[f"{side}_type_shape"] for shape in value.values()]
            for side in ("input", "output")
        )
        if node["op_name"] == "Conv":
            depth = math.prod(inputs[1][1:])
        elif node["op_name"] == "Gemm":
            depth = math.prod(inputs[0]) // outputs[0][0]
        else:
            depth = inputs[0][-1]
        total += 2 * depth * math.prod(outputs[0])
    return total
