# SPDX-License-Identifier: MIT
"""What vnpu-prof costs the program that it traces."""

import json
import statistics
from contextlib import closing
from typing import Any

from rows import ROWS

from devkit.process import Error
from guest import Guest, Setting

PAIRS_OF_MACHINES = 3  # each machine is a little faster or slower for its whole life
TURNS = 10
INFERENCES = 15


def tracing(setting: Setting) -> list[dict[str, Any]]:
    """Takes the mean of each turn, as a median would hide the runs that records are written in."""
    row = ROWS["resnet50"]
    model = row.model(setting.scratch)
    profiler = [*setting.in_guest("bin/vnpu-prof"), "--top=0", "--no-roofs", "--"]
    with_tracing: list[float] = []
    without: list[float] = []
    for _ in range(PAIRS_OF_MACHINES):
        command = [*profiler, setting.build / "tests/vnpu-bench-worker"]
        with closing(Guest(command, setting.scratch)) as traced, setting.guest() as plain:
            sides = [(traced, with_tracing), (plain, without)]
            for guest, _means in sides:
                guest.load(row, model)
            for turn in range(TURNS):
                for guest, means in sides if turn % 2 == 0 else reversed(sides):
                    guest.run(2)
                    means.append(1e3 * statistics.mean(guest.run(INFERENCES)))
        summary = json.loads((setting.scratch / "vnpu-profile/summary.json").read_text())
        if max((node["count"] for node in summary["nodes"]), default=0) < TURNS * INFERENCES:
            raise Error("the profile lacks some of the inferences")
    return [
        {
            "name": "ResNet-50 under vnpu-prof",
            "value": statistics.median(with_tracing),
            "unit": "ms",
            "peer": "without it",
            "peer_value": statistics.median(without),
        }
    ]
