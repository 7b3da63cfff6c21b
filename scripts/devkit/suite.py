# SPDX-License-Identifier: MIT
"""Builds and makes the test runs that scripts/cmake/testing.cmake lists, and adds them up."""

import io
import os
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from devkit import build, cache, host
from devkit.process import Command, Error, dies_with_us
from devkit.setup import apt, packages

_SECONDS_A_RUN = 1800
_OUTCOMES = ("passed", "failed", "skipped")
_NOTHING_SELECTED_BY_PYTEST = 5
# The guest's shell prints this after each program, with its status.
_END_OF_RUN = "end of run, status"
# kmemleak reports an object once it is five seconds old and has been lost in two scans. The report
# reaches the kernel log, where vnpu-vm takes it as a failure.
_LEAK_CHECK = """
set -e
leaks=/sys/kernel/debug/kmemleak
rmmod vnpu; sleep 6; echo scan >$leaks; echo scan >$leaks; cat $leaks"""


@dataclass(frozen=True)
class Run:
    place: str
    program: str
    label: str
    arguments: list[str]
    environment: list[str]
    vm_options: list[str]

    @property
    def name(self) -> str:
        return ":".join(filter(None, (self.place, self.program, self.label)))

    @property
    def is_sanitized(self) -> bool:
        return self.place in build.SANITIZERS

    @property
    def build_folder(self) -> Path:
        return host.BUILD / self.place if self.is_sanitized else host.BUILD

    def command(self, selection: str) -> list[str]:
        if self.place == "python":
            pytest = [str(packages.python_environment("test") / "python"), "-m", "pytest"]
            chosen = ["-k", selection] if selection else []
            return [*pytest, "-q", "-pno:cacheprovider", self.program, *self.arguments, *chosen]
        chosen = ["--allow-running-no-tests", selection] if selection else []
        program = str(self.build_folder / "tests" / self.program)
        return ["env", *self.environment, program, *self.arguments, *chosen]


@dataclass
class Tally:
    totals: Counter[str] = field(default_factory=Counter)
    failed_runs: list[str] = field(default_factory=list)

    def add(self, name: str, transcript: str, *, succeeded: bool) -> None:
        counts = _counts(transcript)
        if not succeeded:
            # A crash or a kernel warning is a failure that no summary line counts.
            counts["failed"] = max(counts["failed"], 1)
        if counts["failed"]:
            self.failed_runs.append(name)
        self.totals += counts

    def merge(self, other: "Tally") -> None:
        self.totals += other.totals
        self.failed_runs += other.failed_runs


def _counts(transcript: str) -> Counter[str]:
    """Reads the closing lines of Catch2 or pytest."""
    for line in reversed(transcript.splitlines()):
        if found := re.match(r"All tests passed \(.* in (\d+) test case", line):
            return Counter(passed=int(found[1]))
        if re.match(r"test cases: |\d+ \w+.* in [\d.]+s", line):
            pairs = re.findall(r"(\d+) (passed|failed(?! as expected)|skipped|error)", line)
            counts: Counter[str] = Counter()
            for number, outcome in pairs:
                counts[outcome if outcome in _OUTCOMES else "failed"] += int(number)
            return counts
    return Counter()


def _show(title: str, command: Command, screen: TextIO) -> tuple[str, int]:
    """Runs a command with its output on `screen`, and returns that output and its status."""
    print(f"\n=== {title}", file=screen, flush=True)
    start = time.monotonic()
    lines = []
    with subprocess.Popen(
        command,
        cwd=host.ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        preexec_fn=dies_with_us(),
    ) as child:
        for line in child.stdout or ():
            print(line, end="", file=screen, flush=True)
            lines.append(line)
    seconds = time.monotonic() - start
    print(f"=== {title}: status {child.returncode} after {seconds:.0f} s", file=screen, flush=True)
    return "".join(lines), child.returncode


def _run_on_host(run: Run, selection: str, tally: Tally) -> None:
    limit = ["timeout", "--foreground", "--verbose", str(_SECONDS_A_RUN)]
    transcript, status = _show(run.name, [*limit, *run.command(selection)], sys.stdout)
    is_empty = run.place == "python" and status == _NOTHING_SELECTED_BY_PYTEST and bool(selection)
    tally.add(run.name, transcript, succeeded=status == 0 or is_empty)


def _run_in_guest(runs: list[Run], options: list[str], selection: str, screen: TextIO) -> Tally:
    script = "\n".join(
        f"echo --- {shlex.quote(run.name)}; {shlex.join(run.command(selection))} 2>&1; "
        f"echo {_END_OF_RUN} $?"
        for run in runs
    )
    if host.MEASURES_COVERAGE:
        script += "\ntests/coverage/keep-profiles build/coverage/profiles"
    if "--debug-kernel" in options:
        script += _LEAK_CHECK
    vm = [str(host.ROOT / "scripts/vnpu-vm"), f"--timeout={_SECONDS_A_RUN * len(runs)}", *options]
    title = shlex.join(["vnpu-vm", *options])
    transcript, status = _show(title, [*vm, "--", "sh", "-c", script], screen)
    tally = Tally()
    pieces = re.split(rf"{_END_OF_RUN} (\d+)\n", transcript)
    for run in runs:
        text, run_status, *pieces = pieces if len(pieces) > 1 else ["", "unfinished"]
        tally.add(run.name, text, succeeded=run_status == "0")
    if status:
        tally.add(title, "", succeeded=False)
    return tally


def _run_all(runs: list[Run], vm_options: list[str], selection: str) -> Tally:
    on_host = [run for run in runs if run.place != "guest"]
    boots: dict[tuple[str, ...], list[Run]] = {}
    for run in runs:
        if run.place == "guest":
            boots.setdefault((*run.vm_options, *vm_options), []).append(run)

    # Neither kind fills two cores, so the boots go on beside the host's runs, and are shown after.
    overlap = bool(on_host) and host.jobs() > 1
    held = io.StringIO()
    screen = held if overlap else sys.stdout
    tally = Tally()
    beside = ThreadPoolExecutor(max_workers=1)
    try:
        results = [
            beside.submit(_run_in_guest, batch, list(options), selection, screen)
            for options, batch in boots.items()
        ]
        if not overlap:
            wait(results)
        for run in on_host:
            _run_on_host(run, selection, tally)
        for result in results:
            tally.merge(result.result())
    finally:
        beside.shutdown(wait=False, cancel_futures=True)
        print(held.getvalue(), end="")
    return tally


def listed_runs(names: list[str]) -> list[Run]:
    build.configure(with_tests=True)
    build.targets(["build.ninja"])
    runs = []
    # CMake writes the list a line at a time.
    with cache.locked(host.BUILD / "ninja"):
        lines = (host.BUILD / "test-runs.tsv").read_text().splitlines()
    for line in lines:
        place, program, label, *lists = line.split("\t")
        runs.append(
            Run(place, program, label, *(text.split(";") if text else [] for text in lists))
        )
    for name in names:
        if not any(name in run.name for run in runs):
            raise Error(f"no test run has {name!r} in its name; `make test-list` shows them")
    return [run for run in runs if not names or any(name in run.name for name in names)]


def _build_for(runs: list[Run]) -> None:
    places = {run.place for run in runs}
    if "python" in places:
        build.everything()
        packages.python_environment("test")
    elif "guest" in places:
        build.machine()
    programs: dict[Path, set[str]] = {}
    for run in runs:
        if run.place != "python":
            programs.setdefault(run.build_folder, set()).add(run.program)
    for folder, names in programs.items():
        build.configure(folder, with_tests=True, sanitize=build.SANITIZERS.get(folder.name, ""))
        build.targets(sorted(names), folder)


def list_runs() -> None:
    print("\n".join(run.name for run in listed_runs([])))


def test(names: list[str]) -> bool:
    """Makes the runs that have one of `names` in theirs, or all. Returns whether they passed."""
    selection = os.environ.get("FILTER", "")
    vm_options = shlex.split(os.environ.get("VM_OPTIONS", ""))
    apt.install(packages.to_build() + packages.to_test())
    runs = listed_runs(names)
    _build_for(runs)

    tally = _run_all(runs, vm_options, selection)
    print()
    for name in tally.failed_runs:
        print(f"FAILED {name}")
    passed, failed, skipped = (tally.totals[outcome] for outcome in _OUTCOMES)
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return passed > 0 and failed == 0
