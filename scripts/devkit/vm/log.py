# SPDX-License-Identifier: MIT
"""Opens the file for --log, unless that would destroy something."""

import os
import re
from pathlib import Path
from typing import BinaryIO

from devkit.process import Error
from devkit.vm import parts
from devkit.vm.options import Options


def _is_same_file(first: Path, second: Path | str) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return False


def _is_a_log(path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(rb"\[ *\d+\.\d+\] |$", file.read(32)) is not None


def _inputs(options: Options, machine: parts.Parts, log: Path) -> list[Path | str]:
    inputs: list[Path | str] = [
        options.module or machine.driver,
        options.firmware or parts.FIRMWARE,
        *(machine.kernel, machine.busybox, parts.QEMU, parts.AGENT, parts.FILE_SERVER),
        *(options.qemu or parts.QEMU, parts.VFIO_USER_SERVER),
        "/dev/stdin",
    ]
    # A command may well read the log. Any other file that it names, also as NAME=FILE, is an input.
    if not _is_a_log(log):
        inputs += [*options.command, *(word.partition("=")[2] for word in options.command)]
    return inputs


def open_log(path: Path, options: Options, machine: parts.Parts) -> BinaryIO:
    if path.is_file():
        if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise Error(f"cannot write {path}: it is read-only")
        if any(_is_same_file(path, other) for other in _inputs(options, machine, path)):
            raise Error(f"cannot write {path}: it is also an input")
    return path.open("wb", buffering=0)
