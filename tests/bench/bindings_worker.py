# SPDX-License-Identifier: MIT
"""Times a model in the guest through vnpu-run, the ONNX Runtime provider and vnpu.Model, in turns.

Takes the model and a NAME=FILE for each input, and prints the median milliseconds of each as JSON.
"""

import json
import statistics
import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np
import onnxruntime

import vnpu.ort

TURNS = 5
RUNS_A_TURN = 20


def open_on_npu_alone(model: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(vnpu.ort.register()[:1], {})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def main() -> None:
    model, *files = sys.argv[1:]
    inputs = {name: np.load(file) for name, file in (pair.split("=") for pair in files)}
    session, direct = open_on_npu_alone(model), vnpu.Model(model)
    ways = {
        "the provider": lambda: session.run(None, inputs),
        "vnpu.Model": lambda: direct.run(inputs),
    }
    command = ["vnpu-run", model, "--json", f"--repeat={RUNS_A_TURN}", "-o", "."]
    command += [word for pair in files for word in ("-i", pair)]

    medians: dict[str, list[float]] = {name: [] for name in ("vnpu-run", *ways)}
    for _ in range(TURNS):
        medians["vnpu-run"].append(
            json.loads(subprocess.check_output(command))["latency_ms"]["p50"]
        )
        expected = np.load(Path("output_0.npy"))
        for name, infer in ways.items():
            np.testing.assert_allclose(infer()[0], expected, 0, 1e-4 * np.abs(expected).max())
            seconds = timeit.repeat(infer, number=1, repeat=RUNS_A_TURN)
            medians[name].append(1e3 * statistics.median(seconds))
    print(json.dumps({name: statistics.median(values) for name, values in medians.items()}))


if __name__ == "__main__":
    main()
