# SPDX-License-Identifier: MIT
"""Times one row on both sides, in turns."""

import math
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from peer import Peer, count_operations
from rows import Row

from devkit.process import Error
from guest import Guest
from modelzoo.reference import relative_error

TURN_SECONDS = 0.5
PAUSE_SECONDS = 0.25  # for the threads of the side that just ran to stop spinning


@dataclass
class Timings:
    side: Guest | Peer
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: float = 0

    def take_turn(self, count: int) -> None:
        time.sleep(PAUSE_SECONDS)
        self.side.run(1)  # the other side has had the caches
        before = self.side.cpu_seconds()
        self.seconds += self.side.run(count)
        self.cpu_seconds += self.side.cpu_seconds() - before

    def summary(self) -> dict[str, float]:
        return {
            "median_ms": 1e3 * statistics.median(self.seconds),
            "p99_ms": 1e3 * float(np.percentile(self.seconds, 99)),
            "cpu_seconds": self.cpu_seconds,
            "samples": len(self.seconds),
        }


def checked_error(row: Row, guest: Guest, peer: Peer) -> float:
    ours, theirs = guest.result(), peer.result()
    if row.prompt and not np.array_equal(ours, theirs):
        raise Error(f"we decoded {ours.tolist()}, but ONNX Runtime {theirs.tolist()}")
    error = relative_error(ours, theirs)
    if not error <= row.tolerance:
        raise Error(f"the outputs differ by {error:.2g} of the largest; {row.tolerance} is allowed")
    return error


def compare(row: Row, guest: Guest, threads: int, turns: int, scratch: Path) -> dict[str, Any]:
    model = row.model(scratch)
    loading = guest.load(row, model)
    peer = Peer(row, model, threads)
    guest.run(2)
    peer.run(2)
    count = math.ceil(TURN_SECONDS / max(sum(guest.run(1)), sum(peer.run(1))))
    checked_error(row, guest, peer)

    ours, theirs = Timings(guest), Timings(peer)
    for turn in range(turns):
        for timings in (ours, theirs) if turn % 2 == 0 else (theirs, ours):
            timings.take_turn(count)

    return {
        "vnpu": ours.summary() | loading,
        "onnxruntime": theirs.summary(),
        "ratio": statistics.median(theirs.seconds) / statistics.median(ours.seconds),
        "error": checked_error(row, guest, peer),
        "arithmetic": row.arithmetic,
        "operations": None if row.prompt else count_operations(row, model, scratch),
    }
