#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Runs a model on random inputs through ONNX Runtime and the NPU, and shows what ran where."""

import argparse
import sys
import time
from collections import Counter
from typing import Any

import numpy as np
import onnxruntime

import vnpu.ort


def open_session(model: str) -> onnxruntime.InferenceSession:
    npus = vnpu.ort.register()
    for listed in onnxruntime.get_ep_devices():
        print(f"{listed.device.type.name}: {listed.ep_name}")
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(npus[:1], {})
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def show_placement(session: onnxruntime.InferenceSession) -> None:
    for group in session.get_provider_graph_assignment_info():
        counts = Counter(node.op_type for node in group.get_nodes())
        print(f"{group.ep_name} runs", ", ".join(f"{n} {op}" for op, n in sorted(counts.items())))


def random_input(declared: onnxruntime.NodeArg, generator: np.random.Generator) -> Any:
    """Symbolic dimensions are 1. Integers are too, which suits tokens and masks alike."""
    shape = [extent if isinstance(extent, int) else 1 for extent in declared.shape]
    element = declared.type.removeprefix("tensor(").removesuffix(")")
    dtype = np.dtype("float32" if element == "float" else element)
    return generator.random(shape).astype(dtype) if dtype.kind == "f" else np.ones(shape, dtype)


def run(model: str, *, compare: bool) -> None:
    session = open_session(model)
    show_placement(session)
    generator = np.random.default_rng(0)
    inputs = {value.name: random_input(value, generator) for value in session.get_inputs()}
    session.run(None, inputs)
    start = time.perf_counter()
    outputs = session.run(None, inputs)
    print(f"a run takes {1e3 * (time.perf_counter() - start):.1f} ms")
    if compare:
        alone = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        for declared, ours, theirs in zip(
            session.get_outputs(), outputs, alone.run(None, inputs), strict=True
        ):
            error = np.abs(np.subtract(ours, theirs, dtype=float)).max(initial=0)
            print(f"{declared.name} differs from the CPU's by at most {error:.2g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", action="version", version=vnpu.__version__)
    parser.add_argument("model", help="an ONNX file")
    parser.add_argument("--compare", action="store_true", help="run it on the CPU alone too")
    arguments = parser.parse_args()
    try:
        run(arguments.model, compare=arguments.compare)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
