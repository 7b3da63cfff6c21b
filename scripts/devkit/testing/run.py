# SPDX-License-Identifier: MIT
"""Makes one of the runs that scripts/cmake/testing.cmake declares.

FILTER in the environment chooses among its tests, and VM_OPTIONS adds to a guest's options.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from devkit import host
from devkit.process import Error, dies_with_us, say
from devkit.setup import packages
from devkit.testing import reports, shared_boot

_SEED = "1"
_NOTHING_SELECTED_BY_PYTEST = 5
# kmemleak reports an object once it is five seconds old and has been lost in two scans. The report
# reaches the kernel log, where vnpu-vm takes it as a failure.
_LEAK_CHECK = """
leaks=/sys/kernel/debug/kmemleak
rmmod vnpu; sleep 6; echo scan >$leaks; echo scan >$leaks; cat $leaks"""


def _on_host(command: list[str]) -> int:
    environment = os.environ | {"PYTHONHASHSEED": _SEED}
    status = subprocess.call(
        command, stdin=subprocess.DEVNULL, env=environment, preexec_fn=dies_with_us()
    )
    if status < 0:
        raise Error(f"the tests were ended by signal {-status}")
    return status


def _pytest(arguments: list[str], selection: str, report: Path) -> int:
    python = str(packages.python_environment("test") / "python")
    options = ["-q", "-pno:cacheprovider", f"--junitxml={report}", "-k", selection]
    status = _on_host([python, "-m", "pytest", *arguments, *options])
    return 0 if selection and status == _NOTHING_SELECTED_BY_PYTEST else status


def _catch2_options(selection: str, report: Path) -> list[str]:
    reporters = ["--reporter=console", "--reporter", f"junit::out={report}"]
    chosen = ["--allow-running-no-tests", selection] if selection else []
    return [f"--rng-seed={_SEED}", *reporters, *chosen]


def _in_guest(command: list[str], selection: str, report: Path, vm_options: list[str]) -> int:
    # The guest may write to /tmp, but not to every build folder.
    with tempfile.TemporaryDirectory(prefix="vnpu-report-", dir="/tmp") as folder:
        draft = Path(folder, "report.xml")
        status = shared_boot.run(
            vm_options, shlex.join(command + _catch2_options(selection, draft))
        )
        if draft.exists():
            shutil.move(draft, report)
    return status


def _last_steps(vm_options: list[str]) -> str:
    script = "set -e"
    if host.MEASURES_COVERAGE:
        script += "\ntests/coverage/keep-profiles build/coverage/profiles"
    if "--debug-kernel" in vm_options:
        script += _LEAK_CHECK
    return script


def _run(name: str, command: list[str], vm_options: list[str]) -> int:
    selection = os.environ.get("FILTER", "")
    report = reports.path_of(name, host.BUILD)
    report.parent.mkdir(exist_ok=True)
    report.unlink(missing_ok=True)
    match name.partition(":")[0]:
        case "python":
            return _pytest(command, selection, report)
        case "guest":
            return _in_guest(command, selection, report, vm_options)
        case "shutdown":
            return shared_boot.shut_down(vm_options, _last_steps(vm_options))
        case _:
            return _on_host(command + _catch2_options(selection, report))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/run-test", description=__doc__)
    parser.add_argument("name", help="PLACE:PROGRAM[:LABEL]; a command follows after --")
    parser.add_argument("--vm-options", default="")
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    chosen = parser.parse_args(sys.argv[1:end])
    vm_options = shlex.split(f"{chosen.vm_options} {os.environ.get('VM_OPTIONS', '')}")
    try:
        return _run(chosen.name, sys.argv[end + 1 :], vm_options)
    except (Error, OSError) as error:
        say(str(error))
        return 1
