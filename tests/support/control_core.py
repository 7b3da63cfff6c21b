# SPDX-License-Identifier: MIT
"""Runs scraps of code on the control core, through either shell."""

import struct

from hardware import HW, KEEP_READING
from qmp import eventually

_PAGE = 0x1000


class ControlCore:
    """A shell's client adds get(), set(), set_vram(), and put_code() for its `code_address`."""

    def boot(self, instructions, bus_address=None):
        """Runs RISC-V code from guest RAM, as page 0 of the firmware's address space."""
        for level in range(3):
            self.set_vram(_PAGE * level, _PAGE * (level + 1) | HW.PTE_VALID)
        page = self.code_address if bus_address is None else bus_address
        self.set_vram(_PAGE * 3, page | HW.PTE_VALID | HW.PTE_SYSTEM | HW.PTE_READ)
        code = struct.pack(f"<{len(instructions)}I", *instructions)
        self.put_code(code)
        self.set(HW.REG_SPACE_ROOT, HW.PTE_VALID)
        self.set(HW.REG_BOOT_SIZE, len(code))
        self.set(HW.REG_BOOT_START, 1)

    def instructions_run(self):
        return self.get(HW.REG_COUNTER + 8 * HW.COUNTER_FIRMWARE_INSTRUCTIONS)

    def keep_reading(self, bus_address=None):
        self.boot(KEEP_READING, bus_address)
        eventually(lambda: self.instructions_run() > 100)

    def halt_cause(self):
        eventually(lambda: self.get(HW.REG_CORE_STATE) == HW.CORE_HALTED)
        return self.get(HW.REG_HALT_CAUSE)
