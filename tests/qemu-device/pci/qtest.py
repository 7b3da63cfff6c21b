# SPDX-License-Identifier: MIT
"""A machine with no CPU, driven over QEMU's qtest protocol, with a vnpu behind a root port."""

import socket
import subprocess

from control_core import ControlCore
from devkit.vm.parts import QEMU
from hardware import HW
from qmp import PATIENCE, Qmp

ECAM = 0xB0000000
PORT = ECAM + (2 << 15)
DEVICE = ECAM + (1 << 20)
REGISTERS, MSIX, VRAM = 0xC0000000, 0xC0200000, 0xD0000000
PAYLOAD, MESSAGE = 0x200000, 0x300000

COMMAND, MEMORY_ENABLE, BUS_MASTER = 0x04, 2, 4
CAPABILITY_PM, CAPABILITY_EXPRESS, CAPABILITY_MSIX = 0x01, 0x10, 0x11
AER = 0x100


def command_line(properties="", *more):
    device = f"vnpu,id=vnpu0,bus=slot0,vram=16M,threads=1{properties}"
    machine = ["-machine", "q35", "-accel", "qtest", "-nodefaults", "-display", "none", *more]
    return [QEMU, *machine, "-device", "pcie-root-port,id=slot0,addr=2", "-device", device]


class Machine(ControlCore):
    code_address = PAYLOAD

    def __init__(self, properties="", *more):
        (qtest, their_qtest), (monitor, their_monitor) = socket.socketpair(), socket.socketpair()
        with their_qtest, their_monitor:
            inherited = [their_qtest.fileno(), their_monitor.fileno()]
            control = ["-chardev", f"socket,id=test,fd={inherited[0]}"]
            control += ["-object", "qtest,id=qtest,chardev=test,log=none"]
            control += ["-chardev", f"socket,id=qmp,fd={inherited[1]}", "-qmp", "chardev:qmp"]
            self._qemu = subprocess.Popen(
                command_line(properties, *more, *control), pass_fds=inherited
            )
        qtest.settimeout(PATIENCE)
        self._stream = qtest.makefile("rw")
        self.qmp = Qmp(monitor)
        self._open_bus()
        self.enable()

    def close(self):
        self._qemu.terminate()
        assert self._qemu.wait(PATIENCE) == 0

    def _ask(self, request):
        print(request, file=self._stream, flush=True)
        status, *values = self._stream.readline().split()
        assert status == "OK"
        return int(values[0], 0) if values else None

    def read(self, address, size=4):
        return self._ask(f"read{'bw_l___q'[size - 1]} {address:#x}")

    def write(self, address, value, size=4):
        self._ask(f"write{'bw_l___q'[size - 1]} {address:#x} {value:#x}")

    def get(self, register):
        return self.read(REGISTERS + register, 8)

    def set(self, register, value):
        self.write(REGISTERS + register, value, 8)

    def capability(self, wanted, function=DEVICE):
        offset = self.read(function + 0x34, 1)
        while self.read(function + offset, 1) != wanted:
            offset = self.read(function + offset + 1, 1)
            assert offset, f"no capability {wanted:#x}"
        return function + offset

    def _open_bus(self):
        """Does a BIOS's work: enables ECAM, and gives the port bus 1 and a memory window."""
        self._ask("outl 0xcf8 0x80000060")
        self._ask(f"outl 0xcfc {ECAM | 1:#x}")
        self.write(PORT + 0x18, 0x010100)
        self.write(PORT + 0x20, 0xDFF0_C000)
        self.write(PORT + COMMAND, MEMORY_ENABLE | BUS_MASTER, 2)

    def enable(self):
        """Places the BARs, and sends the STATE interrupt to the word at MESSAGE."""
        bars = {HW.BAR_REGISTERS: REGISTERS, HW.BAR_VRAM: VRAM, HW.BAR_MSIX: MSIX}
        for bar, address in bars.items():
            self.write(DEVICE + 0x10 + 4 * bar, address)
        self.write(DEVICE + COMMAND, MEMORY_ENABLE | BUS_MASTER, 2)
        for word, value in enumerate((MESSAGE, 0, 0x4E50, 0)):
            self.write(MSIX + 16 * HW.INTERRUPT_STATE + 4 * word, value)
        self.write(self.capability(CAPABILITY_MSIX) + 2, 0x8000, 2)

    def reset_bus(self):
        self.write(PORT + 0x3E, 0x40, 2)
        self.write(PORT + 0x3E, 0, 2)

    def set_vram(self, offset, value):
        self.write(VRAM + offset, value, 8)

    def put_code(self, code):
        self._ask(f"write {PAYLOAD:#x} {len(code)} 0x{code.hex()}")
