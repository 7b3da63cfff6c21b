# SPDX-License-Identifier: MIT
"""Enough of a vfio-user client to boot the control core."""

import mmap
import os
import socket
import struct

from control_core import ControlCore
from hardware import HW
from qmp import PATIENCE

VERSION, DMA_MAP, DMA_UNMAP, REGION_INFO, SET_IRQS, READ, WRITE, RESET = 1, 2, 3, 5, 8, 9, 10, 13
CONFIG = 7
COMMAND, MEMORY_ENABLE, BUS_MASTER = 0x04, 2, 4
POWER_CONTROL, MSIX_FLAGS, DEVICE_CONTROL = 0x44, 0x4A, 0x88
HEADER = struct.Struct("=HHIII")
PAGE, RAM_SIZE, RAM_ADDRESS = 4096, 1 << 20, 0x7_0000_0000


class Client(ControlCore):
    code_address = RAM_ADDRESS

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(PATIENCE)
        self.ask(VERSION, struct.pack("=HH", 0, 1))
        self.ram = os.fdopen(os.memfd_create("ram"), "r+b", buffering=0)
        self.ram.truncate(RAM_SIZE)
        self.map(RAM_ADDRESS, RAM_SIZE)

        info, (vram,) = self.ask(REGION_INFO, struct.pack("=IIIIQQ", 256, 0, HW.BAR_VRAM, 0, 0, 0))
        self.vram_file = os.fdopen(vram, "r+b")
        self.vram_bar_size = struct.unpack_from("=Q", info, 16)[0]
        self.vram = mmap.mmap(vram, 0)
        self.enable()

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        for held in (self.socket, self.ram, self.vram_file):
            held.close()

    def ask(self, command, body=b"", files=()):
        """Returns the reply's body and descriptors, or raises its error."""
        message = HEADER.pack(1, command, HEADER.size + len(body), 0, 0) + body
        socket.send_fds(self.socket, [message], files)
        header, received, _, _ = socket.recv_fds(self.socket, HEADER.size, 1)
        if not header:
            raise ConnectionResetError
        _, _, size, _, error = HEADER.unpack(header)
        reply = self.socket.recv(size - HEADER.size) if size > HEADER.size else b""
        if error:
            raise OSError(error, os.strerror(error))
        return reply, received

    def map(self, address, size, offset=0, flags=3, is_shared=True):
        body = struct.pack("=IIQQQ", 32, flags, offset, address, size)
        self.ask(DMA_MAP, body, [self.ram.fileno()] if is_shared else [])

    def unmap(self, address, size):
        self.ask(DMA_UNMAP, struct.pack("=IIQQ", 24, 0, address, size))

    def read(self, region, offset, size):
        reply = self.ask(READ, struct.pack("=QII", offset, region, size))[0]
        return int.from_bytes(reply[16:], "little")

    def write(self, region, offset, value, size):
        self.ask(WRITE, struct.pack("=QII", offset, region, size) + value.to_bytes(size, "little"))

    def get(self, register):
        return self.read(HW.BAR_REGISTERS, register, 8)

    def set(self, register, value):
        self.write(HW.BAR_REGISTERS, register, value, 8)

    def enable(self):
        self.write(CONFIG, COMMAND, MEMORY_ENABLE | BUS_MASTER, 2)
        self.write(CONFIG, MSIX_FLAGS, 0x8000, 2)

    def route_interrupt(self, vector, file):
        as_trigger_with_eventfd, msix = 0x24, 2
        self.ask(SET_IRQS, struct.pack("=5I", 20, as_trigger_with_eventfd, msix, vector, 1), [file])

    def set_vram(self, offset, value):
        struct.pack_into("=Q", self.vram, offset, value)

    def put_code(self, code):
        os.pwrite(self.ram.fileno(), code, 0)
