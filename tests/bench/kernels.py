# SPDX-License-Identifier: MIT
"""Users' kernels: the tutorial's matmul, and scalar code. kernel_worker.cpp is the guest's side."""

import statistics
import struct
import subprocess
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from devkit.process import Error
from devkit.setup import apt
from guest import Guest, Setting

WORKLOADS = {"crc32": "CRC-32", "sort": "quicksort", "matmul": "matmul"}
MATMUL_OPERATIONS = 2 * 2048**3
TURNS = 9

Side = Callable[[], dict[str, Any]]  # gives seconds and a checksum


def start_worker(setting: Setting) -> closing[Guest]:
    return closing(Guest(setting.in_guest("tests/vnpu-bench-kernels"), setting.scratch))


def race(name: str, ours: Side, theirs: Side) -> tuple[float, float]:
    """Gives each side's runs a second, from its median time. Their results must be the same."""
    turns = [(ours(), theirs()) for _ in range(TURNS)]
    if len({run["checksum"] for turn in turns for run in turn}) != 1:
        raise Error(f"the two sides of {name} give different results")
    first, second = (statistics.median(turn[side]["seconds"] for turn in turns) for side in (0, 1))
    return 1 / first, 1 / second


def tutorial(setting: Setting) -> list[dict[str, Any]]:
    name = "the tutorial's matmul"
    with start_worker(setting) as guest:
        rates = race(name, partial(guest.ask, "tutorial"), partial(guest.ask, "library"))
    ours, theirs = (rate * MATMUL_OPERATIONS / 1e9 for rate in rates)
    peer = {"peer": "the library's", "peer_value": theirs}
    return [{"name": name, "value": ours, "unit": "GFLOP/s", **peer}]


def run_in_qemu(setting: Setting, number: int) -> dict[str, Any]:
    command = ["qemu-riscv64", str(setting.build / "tests/vnpu-bench-scalar-peer")]
    done = subprocess.run(command, input=bytes([number]), stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise Error(f"qemu-riscv64 ended with status {done.returncode}")
    nanoseconds, checksum = struct.unpack("<QQ", done.stdout)
    return {"seconds": nanoseconds / 1e9, "checksum": checksum}


def scalar(setting: Setting) -> list[dict[str, Any]]:
    apt.install(["qemu-user"])
    with start_worker(replace(setting, threads=1)) as guest:
        rates = {
            title: race(title, partial(guest.ask, action), partial(run_in_qemu, setting, number))
            for number, (action, title) in enumerate(WORKLOADS.items())
        }
    ours, theirs = map(statistics.geometric_mean, zip(*rates.values(), strict=True))
    rates["geometric mean"] = ours, theirs
    common = {"unit": "runs/s", "peer": "qemu-riscv64"}
    return [
        {"name": f"scalar tile code, {title}", "value": rate, "peer_value": peer_rate, **common}
        for title, (rate, peer_rate) in rates.items()
    ]
