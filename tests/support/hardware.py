# SPDX-License-Identifier: MIT
"""The numbers of the hardware headers, and scraps of code for the control core."""

import re
from types import SimpleNamespace

from devkit.host import ROOT

NOP, EBREAK = 0x00000013, 0x00100073
# t0 = VNPU_SPACE0_WINDOW; then read from it for ever.
KEEP_READING = [0x00100293, 0x03029293, 0x0002B303, 0xFFDFF06F]
ALL_ONES = 2**64 - 1


def _constants():
    """Reads the plain numbers of the hardware headers."""
    text = "".join(path.read_text() for path in (ROOT / "include/vnpu/hw").glob("*.h"))
    number = r"(0x[0-9a-f]+|\d+)"
    pairs = re.findall(rf"VNPU_(\w+)(?:\(\w+\))? +(?:= |\()?{number}\b", text)
    values = {name: int(value, 0) for name, value in pairs}
    values |= {
        name: 1 << int(bit) for name, bit in re.findall(r"VNPU_(\w+) +\(1ull << (\d+)", text)
    }
    for prefix, header in (("FAULT", "fault.h"), ("INJECT", "injection.h")):
        rows = re.findall(r"X\((\w+), (\d+),", (ROOT / "include/vnpu/hw" / header).read_text())
        values |= {f"{prefix}_{name}": int(value) for name, value in rows}
    return SimpleNamespace(**values)


HW = _constants()
