# SPDX-License-Identifier: MIT
"""The measurements that are not a race against ONNX Runtime. To add one, add a function.

Each gives figures: a `name`, `value` and `unit`, and perhaps a `peer` and its `peer_value`.
"""

import json
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import kernels
import numpy as np
from rows import FASHION_MNIST, ROWS
from tracing import tracing

from devkit.process import output
from guest import Guest, Setting

Figures = list[dict[str, Any]]


def figure(name: str, value: float, unit: str, peer: str, peer_value: float) -> dict[str, Any]:
    return {"name": name, "value": value, "unit": unit, "peer": peer, "peer_value": peer_value}


def median_seconds(guest: Guest, count: int) -> float:
    guest.run(3)
    return statistics.median(guest.run(count))


def idle(setting: Setting) -> Figures:
    """Measures all of QEMU just after some work, before the device would suspend."""
    seconds = 4
    with setting.guest() as guest:
        guest.load(ROWS["matmul"], ROWS["matmul"].model(setting.scratch))
        time.sleep(0.25)
        before = guest.cpu_seconds()
        time.sleep(seconds)
        share = (guest.cpu_seconds() - before) / seconds
    return [{"name": "idle device and guest", "value": 100 * share, "unit": "% of a core"}]


def runtime(setting: Setting) -> Figures:
    lines = output(setting.in_guest("bin/vnpu-runtime-bench"), cwd=setting.scratch).splitlines()
    figures: Figures = [json.loads(line) for line in lines]
    source, target = np.ones((2, 64 << 20), np.uint8)
    seconds = statistics.median(
        timeit.repeat(lambda: np.copyto(target, source), number=1, repeat=9)
    )
    for each in figures:
        if each.get("peer") == "host memcpy":
            each["peer_value"] = source.nbytes / seconds / 1e9
    return figures


def scaling(setting: Setting) -> Figures:
    """ResNet-50's throughput with one worker, with two, and with one on each of two devices."""
    row = ROWS["resnet50"]
    model = row.model(setting.scratch)
    one, two_workers, two_devices = [], [], []
    with (
        replace(setting, threads=1).guest(devices=2) as narrow,
        replace(setting, threads=2).guest() as wide,
    ):
        wide.load(row, model)
        narrow.load(row, model)
        narrow.load(row, model, device=1, beside=True)
        for _ in range(5):
            one.append(1 / median_seconds(narrow, 10))
            two_workers.append(1 / median_seconds(wide, 20))
            narrow.ask("start")
            first = median_seconds(narrow, 10)
            two_devices.append(1 / first + 1 / statistics.median(narrow.ask("stop")["seconds"]))
    return [
        figure(name, statistics.median(rates), "images/s", "one worker", statistics.median(one))
        for name, rates in [("two workers", two_workers), ("two one-worker devices", two_devices)]
    ]


def priority(setting: Setting) -> Figures:
    """A small model at high priority, alone and beside ResNet-50 at low priority."""
    alone, beside = [], []
    with setting.guest() as guest:
        guest.load(FASHION_MNIST, FASHION_MNIST.model(setting.scratch), priority=1)
        guest.load(
            ROWS["resnet50"], ROWS["resnet50"].model(setting.scratch), priority=-1, beside=True
        )
        for _ in range(4):
            alone += guest.ask("run", count=100, pause=0.005)["seconds"]
            guest.ask("start")
            beside += guest.ask("run", count=100, pause=0.005)["seconds"]
            guest.ask("stop")
    busy, quiet = (1e3 * statistics.median(seconds) for seconds in (beside, alone))
    return [figure("urgent model beside ResNet-50", busy, "ms", "alone", quiet)]


def loading(setting: Setting) -> Figures:
    """Each file is loaded in a new VM, so that nothing in the guest is warm."""
    row = ROWS["resnet50"]
    source, compiled = row.model(setting.scratch), setting.scratch / "resnet50.vnpu"
    output([setting.build / "bin/vnpu-compile", source, "-o", compiled])
    figures: Figures = []
    for model in (source, compiled):
        with setting.guest() as guest:
            loaded = guest.load(row, model)
        name = f"loading ResNet-50 from {model.suffix}"
        figures.append({"name": name, "value": loaded["load_seconds"], "unit": "s"})
    weights = sum(file.stat().st_size for file in source.parent.glob(f"{source.name}*"))
    used = loaded["device_bytes"]
    return [*figures, figure("its device memory", used / 1e6, "MB", "its file", weights / 1e6)]


def bindings(setting: Setting) -> Figures:
    """The ONNX Runtime provider, with no node left to the CPU, and vnpu.Model against vnpu-run."""
    worker = Path(__file__).with_name("bindings_worker.py")
    package = {"PYTHONPATH": str(setting.build / "lib/python3/dist-packages")}
    figures: Figures = []
    for name in ("resnet50", "minilm"):
        command = [*setting.in_guest(sys.executable), worker, ROWS[name].model(setting.scratch)]
        for input_name, values in ROWS[name].inputs().items():
            np.save(setting.scratch / f"{input_name}.npy", values)
            command.append(f"{input_name}={input_name}.npy")
        medians = json.loads(output(command, cwd=setting.scratch, env=package))
        peer = medians.pop("vnpu-run")
        figures += [
            figure(f"{name} through {way}", value, "ms", "vnpu-run", peer)
            for way, value in medians.items()
        ]
    return figures


SCENARIOS: dict[str, Callable[[Setting], Figures]] = {
    "idle": idle,
    "runtime": runtime,
    "scaling": scaling,
    "priority": priority,
    "loading": loading,
    "tutorial": kernels.tutorial,
    "scalar": kernels.scalar,
    "bindings": bindings,
    "tracing": tracing,
}
