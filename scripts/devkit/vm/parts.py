# SPDX-License-Identifier: MIT
"""The record that the build leaves for vnpu-vm: where each part of the machine is."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from devkit import cache, host
from devkit.process import Error

QEMU = host.BUILD / "libexec/qemu-system-vnpu"
AGENT = host.BUILD / "libexec/vnpu-guest-agent"
FIRMWARE = host.BUILD / "firmware/vnpu/vnpu.bin"
FIRMWARE_SYMBOLS = host.BUILD / "firmware/firmware.elf"
PROGRAMS = host.BUILD / "bin"


def require(what: str, path: Path) -> Path:
    if not path.exists():
        raise Error(f"{what} is missing: there is no {path}; run `make` to build it")
    return path


def _record(debug_kernel: bool) -> Path:
    return host.BUILD / ("vm-debug.json" if debug_kernel else "vm.json")


@dataclass(frozen=True)
class Parts:
    kernel: Path
    kernel_headers: Path
    kernel_modules: Path
    driver: Path
    busybox: Path

    def save(self, *, debug_kernel: bool) -> None:
        text = json.dumps(dataclasses.asdict(self), default=str, indent=2) + "\n"
        cache.update_file(_record(debug_kernel), text.encode())

    @staticmethod
    def load(*, debug_kernel: bool) -> "Parts":
        record = require("the virtual machine", _record(debug_kernel))
        try:
            paths = json.loads(record.read_text())
            return Parts(**{name: Path(path) for name, path in paths.items()})
        except (ValueError, TypeError, AttributeError) as cause:
            raise Error(f"{record} is damaged; run `make` to write it again") from cause
