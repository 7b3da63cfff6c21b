# SPDX-License-Identifier: MIT
"""Reads the three kinds of counters that `make coverage` collects."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from devkit import host
from devkit.process import output

# A source file, a line that has code, and whether that code ran. A line may come several times.
Line = tuple[Path, int, bool]

_INSTRUCTION_SIZE = 4


def _is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def of_programs(build: Path, profiles: Path) -> Iterator[Line]:
    """From clang's counters, in all that runs on the host or in the guest's user space."""
    merged = profiles / "merged.profdata"
    raw = list(profiles.rglob("*.profraw"))
    output([host.llvm("llvm-profdata"), "merge", "--failure-mode=all", "-o", merged, *raw])
    found = [*build.glob("bin/*"), *build.glob("lib/**/*.so*"), *build.glob("tests/*-tests")]
    first, *others = filter(_is_elf, found)
    export = [host.llvm("llvm-cov"), "export", "--format=lcov", f"--instr-profile={merged}"]
    source = Path()
    for record in output([*export, first, *(f"--object={path}" for path in others)]).splitlines():
        if record.startswith("SF:"):
            source = (build / record[3:]).resolve()
        elif record.startswith("DA:"):
            line, count = map(int, record[3:].split(","))
            yield source, line, count > 0


def of_driver(build: Path, profiles: Path) -> Iterator[Line]:
    """From gcov's counters, with a folder for each boot of the debug kernel."""
    for counters in profiles.rglob("*.gcda"):
        notes = build / "kmod-debug/src" / counters.with_suffix(".gcno").name
        shutil.copy(notes, counters.parent)
        report = json.loads(output(["gcov", "--json-format", "--stdout", counters]))
        for file in report["files"]:
            source = Path(report["current_working_directory"], file["file"]).resolve()
            for line in file["lines"]:
                yield source, line["line_number"], line["count"] > 0


def of_firmware(build: Path, profiles: Path) -> Iterator[Line]:
    """From the instructions that ran. Each counts for its line, and for the calls inlined there."""
    if not (profiles / "firmware").exists():
        return
    ran = (profiles / "firmware").read_bytes()
    elf = build / "firmware/firmware.elf"
    listing = output([host.llvm("llvm-objdump"), "--disassemble", elf])
    addresses = [f"0x{found}" for found in re.findall(r"^ *([0-9a-f]{8}):", listing, re.MULTILINE)]
    places = output([host.llvm("llvm-symbolizer"), "--output-style=JSON", "-e", elf, *addresses])
    for place in json.loads(places):
        index = (int(place["Address"], 16) - int(addresses[0], 16)) // _INSTRUCTION_SIZE
        for frame in place["Symbol"]:
            if frame["Line"]:
                yield Path(os.path.realpath(frame["FileName"])), frame["Line"], ran[index] != 0
