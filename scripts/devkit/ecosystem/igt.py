# SPDX-License-Identifier: MIT
"""The tests of IGT that fit any DRM driver, from Debian's source package, on the debug kernel."""

import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

from devkit import build, cache, host
from devkit.process import dies_with_us, output, run_logged
from devkit.setup import apt, archive, packages
from devkit.testing import reports

_PROGRAMS = (
    *("syncobj_basic", "syncobj_eventfd", "syncobj_timeline", "syncobj_wait"),
    *("core_hotunplug", "device_reset"),
)
_LEFT_OUT = ("chamelium", "docs", "libunwind", "man", "overlay", "runner", "valgrind")
_OUTCOMES = {"SUCCESS": "passed", "SKIP": "skipped"}


def _fetch(folder: Path) -> None:
    with archive.opened("IGT's source", "IGT's tests cannot be run here") as debian:
        debian.unpack_source("intel-gpu-tools", folder)


def _compile(folder: Path) -> None:
    source = cache.entry("igt/src", _fetch)
    options = ["--buildtype=plain", "-Dlibdrm_drivers=", *(f"-D{n}=disabled" for n in _LEFT_OUT)]
    run_logged("configuring IGT", ["meson", "setup", *options, source], folder)
    targets = [f"tests/{name}" for name in _PROGRAMS]
    run_logged("building IGT", ["ninja", f"-j{host.jobs()}", *targets], folder)


def _outcomes(program: Path, transcript: str) -> Counter[str]:
    """A subtest that never reported has failed."""
    reported = dict(re.findall(r"^Subtest (\S+): ([A-Z]+)", transcript, re.MULTILINE))
    counts: Counter[str] = Counter()
    for subtest in output([program, "--list-subtests"]).split():
        outcome = _OUTCOMES.get(reported.get(subtest, ""), "failed")
        counts[outcome] += 1
        if outcome != "passed":
            print(f"{outcome}: {program.name}@{subtest}", flush=True)
    return counts


def run() -> reports.Summary:
    apt.install(packages.to_build() + packages.to_build_igt())
    tests = cache.entry("igt/build", _compile) / "tests"
    build.machine()
    logs = reports.folder_of(host.BUILD) / "igt"
    logs.mkdir(parents=True, exist_ok=True)
    script = "; ".join(f"{shlex.quote(str(tests / name))} >{name} 2>&1" for name in _PROGRAMS)
    for name in _PROGRAMS:
        (logs / name).write_text("")
    # Only the debug kernel has sw_sync.
    machine = ["--debug-kernel", "--append=vnpu.dri_nodes=1", "--timeout=1800", "--log=kernel"]
    status = subprocess.call(
        [str(host.ROOT / "scripts/vnpu-vm"), *machine, "--", "sh", "-c", f"{script}; true"],
        cwd=logs,
        stdin=subprocess.DEVNULL,
        preexec_fn=dies_with_us(),
    )

    summary = reports.Summary(failed_runs=["the machine"] if status else [])
    for name in _PROGRAMS:
        counts = _outcomes(tests / name, (logs / name).read_text(errors="replace"))
        print(f"{name}: {reports.Summary(counts)}", flush=True)
        summary += reports.Summary(counts, [str(logs / name)] if counts["failed"] else [])
    return summary
