# SPDX-License-Identifier: MIT
"""How runs are made and added up, shown with ctest on programs that stand in for Catch2's."""

import os
import subprocess
import sys

import pytest

from devkit.host import BUILD, ROOT
from devkit.testing import reports

# Takes Catch2's options after a script, which calls `report` with the entries of its tests.
PROGRAM = r"""#!/bin/sh
for word; do
    case $word in junit::out=*) file=${word#junit::out=} ;; esac
done
report() { echo "<testsuite>$*</testsuite>" >"$file"; }
pass='<testcase/>'
fail='<testcase><failure/></testcase>'
skip='<testcase><skipped/></testcase>'
eval "$1"
"""
PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(small NONE)
enable_testing()
set(PROJECT_SOURCE_DIR "{ROOT}")
set(VNPU_SCRIPT_PYTHON "{sys.executable}")
include("{ROOT}/scripts/cmake/testing.cmake")
add_executable(program IMPORTED)
set_target_properties(program PROPERTIES IMPORTED_LOCATION ${{CMAKE_SOURCE_DIR}}/program)
"""


@pytest.fixture
def run_all(tmp_path):
    """Takes a script for each PLACE:LABEL, in the order in which they run."""

    def run(scripts):
        project = PROJECT
        for name, script in scripts.items():
            place, label = name.split(":")
            project += f"vnpu_add_test_run(program {place.upper()} LABEL {label} "
            project += f"ARGUMENTS [[{script}]] VM_OPTIONS --no-load --cpus=1)\n"
        (tmp_path / "CMakeLists.txt").write_text(project)
        (tmp_path / "program").write_text(PROGRAM)
        (tmp_path / "program").chmod(0o755)
        (tmp_path / "Catch2Config.cmake").touch()
        (tmp_path / "Catch2ConfigVersion.cmake").write_text("set(PACKAGE_VERSION_COMPATIBLE ON)")
        build = tmp_path / "build"
        subprocess.run(
            ["cmake", "-S", tmp_path, "-B", build, f"-DCatch2_DIR={tmp_path}"], check=True
        )
        for name in ("firmware", "libexec", "vm.json"):
            (build / name).symlink_to(BUILD / name)
        subprocess.run(
            ["ctest", "--test-dir", build, "--verbose", "--output-junit", tmp_path / "ctest.xml"],
            env=os.environ | {"FILTER": "", "VM_OPTIONS": ""},
        )
        assert not list(reports.folder_of(build).glob("machine-*"))
        return reports.summarise(tmp_path / "ctest.xml", lambda run: reports.path_of(run, build))

    return run


def test_tests_are_counted_from_the_reports_and_a_crash_is_a_failure(run_all):
    summary = run_all(
        {
            "host:good": "report $pass $pass $skip",
            "host:bad": "report $pass $fail $fail && exit 2",
            "host:crash": "kill -SEGV $$",
            "host:late": "report $pass && exit 1",
        }
    )
    assert summary.failed_runs == [f"host:program:{n}" for n in ("bad", "crash", "late")]
    assert str(summary).endswith("\n4 passed, 4 failed, 1 skipped")
    assert not summary.is_success


def test_runs_share_a_boot_until_it_dies_and_a_kernel_warning_is_a_failure(run_all):
    summary = run_all(
        {
            "guest:first": "touch /run/mark && report $pass",
            "guest:second": "test -e /run/mark && report $pass",
            "guest:panic": "echo c >/proc/sysrq-trigger",
            "guest:after": "test ! -e /run/mark && report $pass",
            "guest:warning": "echo '<4>WARNING: at test.c:1' >/dev/kmsg && report $pass",
        }
    )
    assert summary.failed_runs == ["guest:program:panic", "shutdown:vnpu-vm --no-load --cpus=1"]
    assert str(summary).endswith("\n4 passed, 2 failed")
