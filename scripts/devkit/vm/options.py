# SPDX-License-Identifier: MIT
"""vnpu-vm's command line."""

import argparse
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from devkit import host

MAX_DEVICES = 8

_DESCRIPTION = """\
Boots a virtual machine with vnpu devices, and runs COMMAND or a shell in it.

The guest shares the host's files. It starts in the current directory, and can write there, in
/tmp, in /var/tmp and in the JIT's cache. It has the caller's environment, a TMPDIR of its own,
vnpu's programs on PATH, and no network. Ctrl-C ends a COMMAND and its machine; Ctrl-] ends a shell
that hangs."""

_EPILOG = """\
The exit status is COMMAND's, or 124 after a time-out, or 125 if the machine fails or its kernel
reports an oops or a warning. In those cases the kernel log is printed."""


@dataclass(frozen=True)
class Options:
    command: list[str]
    devices: int
    device_opts: list[str]
    iommu: bool
    load: bool
    debug_kernel: bool
    qmp: Path | None
    gdb: bool
    gdb_device: Path | None
    timeout: float | None
    cpus: int
    memory: int
    firmware: Path | None
    module: Path | None
    append: list[str]
    trace: list[str]
    log: Path | None


def _integer(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and lowest <= int(text) <= highest):
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {lowest} to {highest}")
        return int(text)

    return parse


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < 1e9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return seconds


def _properties(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+=[^,]+(,[\w.-]+=[^,]+)*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE,...")
    return text


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text).absolute()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vnpu-vm",
        usage="vnpu-vm [OPTIONS] [-- COMMAND...]",
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"vnpu-vm {host.version()}")
    add("--devices", type=_integer(0, MAX_DEVICES), default=1, metavar="N", help="default: 1")
    add(
        "--device-opts",
        type=_properties,
        action="append",
        default=[],
        metavar="K=V,...",
        help="properties of every device: gen, tiles, threads, vram, simd",
    )
    add("--iommu", action="store_true", help="put the devices behind an IOMMU")
    add("--no-load", dest="load", action="store_false", help="leave `modprobe vnpu` to the guest")
    add("--debug-kernel", action="store_true", help="boot a kernel with KASAN and lockdep")
    add("--qmp", type=Path, metavar="SOCKET", help="serve QMP on this Unix socket")
    add("--gdb", action="store_true", help="let gdb attach to the guest kernel; prints how")
    add(
        "--gdb-device",
        type=Path,
        metavar="SOCKET",
        help="let gdb attach to the first device's firmware and tiles; the driver's time-outs stop",
    )
    add("--timeout", type=_seconds, metavar="S", help="end the machine after S seconds")
    add("--cpus", type=_integer(1, 64), default=2, metavar="N", help="default: 2")
    add("--memory", type=_integer(1, 512), default=4, metavar="GIB", help="default: 4")
    add("--firmware", type=_file, metavar="FILE", help="offer this file as vnpu/vnpu.bin")
    add("--module", type=_file, metavar="FILE", help="load this driver in place of ours")
    add(
        "--append",
        action="append",
        default=[],
        metavar="TEXT",
        help="add to the kernel's command line, such as vnpu.job_time_limit_ms=60000",
    )
    add(
        "--trace",
        action="append",
        default=[],
        metavar="PATTERN",
        help="print QEMU's trace events of this name, such as 'vnpu_*', and guest errors",
    )
    add("--log", type=Path, metavar="FILE", help="write the kernel log to this file as it grows")
    return parser


def parse() -> Options:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = _parser()
    chosen, unknown = parser.parse_known_args(words[:split])
    if unknown:
        hint = "" if unknown[0].startswith("-") else "; a command goes after --"
        parser.error(f"unrecognised argument {unknown[0]}{hint}")
    if chosen.gdb_device and not chosen.devices:
        parser.error("--gdb-device needs a device")
    return Options(command=words[split + 1 :], **vars(chosen))
