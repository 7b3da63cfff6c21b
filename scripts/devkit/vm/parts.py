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
FILE_SERVER = host.BUILD / "libexec/vnpu-file-server"
VFIO_USER_SERVER = host.BUILD / "libexec/vnpu-vfio-user"
FIRMWARE = (host.PREFIX / "lib" if host.IS_INSTALLED else host.BUILD) / "firmware/vnpu/vnpu.bin"
FIRMWARE_SYMBOLS = host.BUILD / "firmware/firmware.elf"
PROGRAMS = host.PROGRAMS
PYTHON_PACKAGES = host.PREFIX / "lib/python3/dist-packages"

_RECORD = "vm.json"
_REMEDY = "install vnpu again" if host.IS_INSTALLED else "run `make` to build it"


def require(what: str, path: Path) -> Path:
    if not path.exists():
        raise Error(f"{what} is missing: there is no {path}; {_REMEDY}")
    return path


@dataclass(frozen=True)
class Parts:
    """A relative path starts at the record's folder."""

    kernel: Path
    kernel_release: str
    kernel_symbols: Path
    kernel_modules: Path
    driver: Path
    busybox: Path

    def save(self, folder: Path = host.BUILD) -> None:
        text = json.dumps(dataclasses.asdict(self), default=str, indent=2) + "\n"
        cache.update_file(folder / _RECORD, text.encode())

    @staticmethod
    def load() -> "Parts":
        record = require("the virtual machine", host.BUILD / _RECORD)
        try:
            fields = json.loads(record.read_text())
            release = fields.pop("kernel_release")
            paths = {name: record.parent / path for name, path in fields.items()}
            return Parts(kernel_release=release, **paths)
        except (ValueError, TypeError, AttributeError, KeyError) as cause:
            raise Error(f"{record} is damaged or out of date; {_REMEDY}") from cause
