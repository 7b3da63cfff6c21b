# SPDX-License-Identifier: MIT
"""vnpu-vm's command line."""

import argparse
import math
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from devkit import host

MAX_DEVICES = 8
LATEST = "latest"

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
    iommu: str | None
    load: bool
    kernel: str | None
    debug_kernel: bool
    qemu: Path | None
    qemu_opts: list[str]
    name: str | None
    attach: str | None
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


def _kernel(text: str) -> str:
    if text == LATEST:
        return text
    # No shell has seen what comes through VM_OPTIONS.
    tree = Path(text).expanduser()
    if not tree.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is neither {LATEST!r} nor a folder")
    return str(tree.resolve())


def _program(text: str) -> Path:
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"there is no program {text}")
    return Path(found).absolute()


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as cause:
        raise argparse.ArgumentTypeError(f"cannot split {text!r} into words: {cause}") from None


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w.+-]{1,64}", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not 1 to 64 letters, digits or _.+-")
    return text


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
    add(
        "--iommu",
        nargs="?",
        const="platform",
        choices=("platform", "virtio"),
        help="put the devices behind an IOMMU: the platform's by default, or virtio-iommu",
    )
    add("--no-load", dest="load", action="store_false", help="leave `modprobe vnpu` to the guest")
    kernels = parser.add_mutually_exclusive_group()
    kernels.add_argument(
        "--kernel",
        type=_kernel,
        metavar="latest|DIR",
        help="boot the newest Linux that Debian offers, or a build tree; builds the driver for it",
    )
    kernels.add_argument(
        "--debug-kernel", action="store_true", help="boot a kernel with KASAN and lockdep"
    )
    add(
        "--qemu",
        type=_program,
        metavar="PROGRAM",
        help="use this stock QEMU, and serve it the devices over vfio-user",
    )
    add(
        "--qemu-opts",
        type=_words,
        action="extend",
        default=[],
        metavar="TEXT",
        help="add to QEMU's command line, such as '-device virtio-rng-pci'",
    )
    add("--name", type=_name, help="name the machine, so that you can attach to it")
    add(
        "--attach",
        type=_name,
        metavar="NAME",
        help="run COMMAND or a shell in your machine of that name",
    )
    add("--qmp", type=Path, metavar="SOCKET", help="serve QMP on this Unix socket")
    add("--gdb", action="store_true", help="let gdb attach to the guest kernel; prints how")
    add(
        "--gdb-device",
        type=Path,
        metavar="SOCKET",
        help="let gdb attach to the first device's firmware and tiles; the driver's time-outs stop",
    )
    add(
        "--timeout",
        type=_seconds,
        metavar="S",
        help="end the machine, or an attached command, after S seconds",
    )
    add("--cpus", type=_integer(1, 64), default=2, metavar="N", help="default: 2")
    add("--memory", type=_integer(1, 512), default=4, metavar="GIB", help="default: 4")
    add("--firmware", type=_file, metavar="FILE", help="offer this file as vnpu/vnpu.bin")
    add("--module", type=_file, metavar="FILE", help="load this module in place of our driver")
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


def parse(words: Sequence[str]) -> Options:
    split = words.index("--") if "--" in words else len(words)
    # argparse would take a value such as -no-reboot for an option of ours.
    rest = iter(words[:split])
    ours = [f"{word}={next(rest, '')}" if word == "--qemu-opts" else word for word in rest]
    parser = _parser()
    chosen, unknown = parser.parse_known_args(ours)
    if unknown:
        hint = "" if unknown[0].startswith("-") else "; a command goes after --"
        parser.error(f"unrecognised argument {unknown[0]}{hint}")
    if chosen.gdb_device and not chosen.devices:
        parser.error("--gdb-device needs a device")
    if chosen.attach:
        for name, value in vars(chosen).items():
            if name not in ("attach", "timeout") and value != parser.get_default(name):
                parser.error("--attach takes no option but --timeout; the machine has been chosen")
    return Options(command=list(words[split + 1 :]), **vars(chosen))
