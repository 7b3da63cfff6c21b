# SPDX-License-Identifier: MIT
"""Runs the tests on a build with counters, and reports the lines that they reach."""

import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from devkit import cache, host, line_counts
from devkit.process import dies_with_us, say
from devkit.testing import suite

_BUILD = host.COVERAGE_BUILD
_PARTS = {"device": "qemu-device", "firmware": "firmware", "driver": "kmod", "umd": "umd"}
_LEAST_PERCENT = 85
# Only the debug kernel keeps a module's counters.
_DRIVER_RUNS = "guest:vnpu-ioctl-tests"

Lines = dict[Path, dict[int, bool]]


def _run_tests(names: list[str], profiles: Path) -> bool:
    environment = os.environ | {
        "VNPU_PROFILES": str(profiles),
        # By machine and program, and mapped into it, so that a killed process counts too.
        "LLVM_PROFILE_FILE": f"{profiles}/%h/%m%c.profraw",
    }
    runs = [run for run in suite.listed_runs(names) if suite.place_of(run) not in suite.SANITIZERS]
    groups = {
        "": [name for name in runs if not name.startswith(_DRIVER_RUNS)],
        "--debug-kernel": [name for name in runs if name.startswith(_DRIVER_RUNS)],
    }
    statuses = [
        subprocess.call(
            [str(host.ROOT / "scripts/dev"), "test", *group],
            env=environment | {"VM_OPTIONS": options},
            preexec_fn=dies_with_us(),
        )
        for options, group in groups.items()
        if group
    ]
    return not any(statuses)


def _read_counters(profiles: Path) -> Lines:
    lines: Lines = defaultdict(dict)
    for read in (line_counts.of_programs, line_counts.of_driver, line_counts.of_firmware):
        for source, number, ran in read(_BUILD, profiles):
            lines[source][number] = ran or lines[source].get(number, False)
    return lines


def _missed(source: Path, lines: dict[int, bool]) -> list[str]:
    text = source.read_text().splitlines()
    name = source.relative_to(host.ROOT)
    return [
        f"{name}:{number}: {text[number - 1]}\n" for number in sorted(lines) if not lines[number]
    ]


def report(profiles: Path) -> bool:
    """Prints each part's share and lists its missed lines. Returns whether all reach the goal."""
    lines = _read_counters(profiles)
    shares = []
    for part, folder in _PARTS.items():
        sources = sorted(path for path in lines if path.is_relative_to(host.ROOT / folder))
        missed = [line for source in sources for line in _missed(source, lines[source])]
        listing = _BUILD / f"missed-{part}.txt"
        cache.update_file(listing, "".join(missed).encode())
        total = sum(len(lines[source]) for source in sources)
        shares.append(100 * (total - len(missed)) / max(total, 1))
        print(f"{part:9}{shares[-1]:5.1f}% of {total:5} lines; {listing.relative_to(host.ROOT)}")
    return min(shares) >= _LEAST_PERCENT


def measure(names: list[str]) -> bool:
    """Returns whether the tests pass and, if they are all of them, whether they reach enough."""
    kept = _BUILD / "profiles"
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True)
    with tempfile.TemporaryDirectory(prefix="vnpu-profiles-", dir="/tmp") as folder:
        # Guests share a host name, and would overwrite each other's counters on the host.
        in_guest = Path(folder, "vnpu-vm")
        in_guest.symlink_to("/run/tmp")
        passed = _run_tests(names, Path(folder))
        in_guest.unlink()
        shutil.copytree(folder, kept, dirs_exist_ok=True)
    is_enough = report(kept) or bool(names)
    if not is_enough:
        say(f"a part is below {_LEAST_PERCENT}%")
    return passed and is_enough
