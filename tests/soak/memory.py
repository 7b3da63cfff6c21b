# SPDX-License-Identifier: MIT
"""Measures the memory of the guest and of QEMU, in MiB, and judges whether it is flat."""

import re
import statistics
from pathlib import Path

ALLOWED_GROWTH = 8
_MAPPING = re.compile(
    r"^\w+-\w+ (\S+).*?^Size: +(\d+).*?^Rss: +(\d+)", re.MULTILINE | re.DOTALL | re.ASCII
)
_LARGE_KIB = 200 << 10


def _in_guest(guest):
    text = guest.run("cat /proc/meminfo /proc/zoneinfo")
    kib = {name: int(value) for name, value in re.findall(r"^(\w+): +(\d+) kB", text, re.MULTILINE)}
    # Linux counts the free pages that each CPU holds back as used.
    held_back = 4 * sum(map(int, re.findall(r"count: +(\d+)", text)))
    return {
        "guest": (kib["MemTotal"] - kib["MemAvailable"] - held_back) / 1024,
        "guest kernel": (kib["SUnreclaim"] + kib["VmallocUsed"]) / 1024,
    }


def _in_qemu(pid):
    """Guest RAM, VRAM and translated code have fixed sizes, but become resident bit by bit."""
    heap = fixed = 0
    for rights, size, resident in _MAPPING.findall(Path(f"/proc/{pid}/smaps").read_text()):
        if int(size) >= _LARGE_KIB or rights.startswith("rwx"):
            fixed += int(size)
        else:
            heap += int(resident)
    return {"QEMU resident": heap / 1024, "QEMU reserved": fixed / 1024}


def sample(guest):
    return _in_guest(guest) | _in_qemu(guest.qemu_pid())


def trend(samples):
    """Returns each figure's median in the second and in the last third. The first warms up."""
    third = max(len(samples) // 3, 1)
    parts = samples[-2 * third : -third] or samples, samples[-third:]
    return {
        name: tuple(statistics.median(each[name] for each in part) for part in parts)
        for name in samples[0]
    }


def growing(samples):
    return [name for name, (then, now) in trend(samples).items() if now - then > ALLOWED_GROWTH]
