# SPDX-License-Identifier: MIT
"""`make test`: builds what the chosen runs need, has ctest make them, and adds them up."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from devkit import build, cache, host, kmod
from devkit.process import Error, dies_with_us, output
from devkit.setup import apt, backports, kernel, packages
from devkit.testing import reports
from devkit.vm import options

# Each has a tree of its own, from the preset of that name.
SANITIZERS = ("asan", "tsan")
_CTEST = ("ctest", "--preset", "coverage" if host.MEASURES_COVERAGE else "all")


def vm_options() -> options.Options:
    return options.parse(shlex.split(os.environ.get("VM_OPTIONS", "")))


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
    if "guest" in places:
        if vm_options().qemu:
            build.vfio_user_server()
        build.machine_for(vm_options())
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


def make_runs(names: list[str]) -> reports.Summary:
    """Makes the runs that have one of `names` in theirs, or all."""
    runs = build_runs(names)
    overview = reports.path_of("ctest", host.BUILD)
    overview.parent.mkdir(exist_ok=True)
    for stale in (overview, *map(_report_of, runs)):
        stale.unlink(missing_ok=True)

    flags = [f"-j{host.jobs()}", "--output-junit", str(overview)]
    flags += ["-R", f"^({'|'.join(map(re.escape, runs))})$"]
    if len(runs) == 1:
        flags.append("--verbose")
    status = subprocess.call([*_CTEST, *flags], cwd=host.ROOT, preexec_fn=dies_with_us())
    if not overview.exists():
        raise Error(f"ctest ended with status {status}, and left no report")
    summary = reports.summarise(overview, _report_of)
    if status and not summary.failed_runs:
        summary.failed_runs.append("ctest")
    return summary


def test(names: list[str]) -> bool:
    summary = make_runs(names)
    print(f"\n{summary}")
    return summary.is_success


def make_runs_with(more: str, names: list[str]) -> reports.Summary:
    """As make_runs(), with more options for each machine."""
    given = os.environ.get("VM_OPTIONS", "")
    os.environ["VM_OPTIONS"] = f"{more} {given}"
    try:
        return make_runs(names)
    finally:
        os.environ["VM_OPTIONS"] = given


def make_pytest_run(path: str) -> reports.Summary:
    """For tests that ctest does not know of."""
    build.everything()
    name = f"python:{path}"
    command = [str(host.ROOT / "scripts/run-test"), name, "--", path]
    status = subprocess.call(command, cwd=host.ROOT, preexec_fn=dies_with_us())
    return reports.Summary(reports.counts_in(_report_of(name)), [name] if status else [])


def test_kernels(names: list[str]) -> bool:
    """Makes these runs on the usual kernel, which is the oldest, and on the newest."""
    apt.install(packages.to_build())
    for guest in (kernel.chosen(), backports.latest_kernel()):
        kmod.require_clean_build(guest.headers)
    newest = kernel.release_of(backports.latest_kernel().headers)
    oldest = kernel.release_of(kernel.chosen().headers)
    summaries = {oldest: make_runs(names), newest: make_runs_with("--kernel latest", names)}
    return reports.print_table({f"Linux {name}": found for name, found in summaries.items()})
