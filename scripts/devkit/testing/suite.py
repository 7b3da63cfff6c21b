# SPDX-License-Identifier: MIT
"""`make test`: builds what the chosen runs need, has ctest make them, and adds them up."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from devkit import build, cache, host
from devkit.process import Error, dies_with_us, output
from devkit.setup import apt, packages
from devkit.testing import reports

# Each has a tree of its own, from the preset of that name.
SANITIZERS = ("asan", "tsan")
_CTEST = ("ctest", "--preset", "coverage" if host.MEASURES_COVERAGE else "all")


def place_of(run: str) -> str:
    return run.partition(":")[0]


def _preset_of(run: str) -> str:
    return place_of(run) if place_of(run) in SANITIZERS else build.MAIN_PRESET


def _report_of(run: str) -> Path:
    return reports.path_of(run, build.folder_of(_preset_of(run)))


def _presets_for(names: list[str]) -> list[str]:
    """Leaves out the sanitizers' trees where the names show that they are not meant."""
    elsewhere = ("host:", "guest:", "python:", "tests/")
    if host.MEASURES_COVERAGE or (names and all(name.startswith(elsewhere) for name in names)):
        return [build.MAIN_PRESET]
    return [build.MAIN_PRESET, *SANITIZERS]


def listed_runs(names: list[str]) -> list[str]:
    """Returns the runs that have one of `names` in theirs, or all."""
    if host.CHOSEN_BUILD:
        raise Error(f"with VNPU_BUILD_DIR, run `ctest --test-dir {host.CHOSEN_BUILD}`")
    for preset in _presets_for(names):
        build.configure(preset, with_tests=True)
        build.targets(["build.ninja"], preset)
    with cache.locked(host.BUILD / "ninja"):
        listing = json.loads(output([*_CTEST, "--show-only=json-v1"], cwd=host.ROOT))
    runs = sorted(test["name"] for test in listing["tests"] if place_of(test["name"]) != "shutdown")
    for name in names:
        if not any(name in run for run in runs):
            raise Error(f"no test run has {name!r} in its name; `make test-list` shows them")
    return [run for run in runs if not names or any(name in run for name in names)]


def _build_for(runs: list[str]) -> None:
    places = set(map(place_of, runs))
    if "python" in places:
        build.everything()
        packages.python_environment("test")
    elif "guest" in places:
        build.machine()
    if "guest" in places and "--debug-kernel" in shlex.split(os.environ.get("VM_OPTIONS", "")):
        build.driver(debug=True)
    for preset in (build.MAIN_PRESET, *SANITIZERS):
        ours = [run for run in runs if _preset_of(run) == preset and place_of(run) != "python"]
        if ours:
            build.targets(sorted({run.split(":")[1] for run in ours}), preset)


def list_runs() -> None:
    print("\n".join(listed_runs([])))


def build_runs(names: list[str]) -> list[str]:
    apt.install(packages.to_build() + packages.for_frontends() + packages.to_test())
    runs = listed_runs(names)
    _build_for(runs)
    return runs


def test(names: list[str]) -> bool:
    """Makes the runs that have one of `names` in theirs, or all. Returns whether they passed."""
    runs = build_runs(names)
    overview = reports.path_of("ctest", host.BUILD)
    overview.parent.mkdir(exist_ok=True)
    for stale in (overview, *map(_report_of, runs)):
        stale.unlink(missing_ok=True)

    options = [f"-j{host.jobs()}", "--output-junit", str(overview)]
    options += ["-R", f"^({'|'.join(map(re.escape, runs))})$"]
    if len(runs) == 1:
        options.append("--verbose")
    status = subprocess.call([*_CTEST, *options], cwd=host.ROOT, preexec_fn=dies_with_us())
    if not overview.exists():
        raise Error(f"ctest ended with status {status}, and left no report")
    summary = reports.summarise(overview, _report_of)
    print(f"\n{summary}")
    return summary.is_success and status == 0
