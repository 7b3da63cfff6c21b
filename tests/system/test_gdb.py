# SPDX-License-Identifier: MIT
"""Stock GDB on the device's stub, while a program in the guest uses the device."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit.host import BUILD
from guest import Guest

# Longer than the driver's wait for a heartbeat's reply.
PAUSE_SECONDS = 4
FIRMWARE_GLOBAL = "'vnpu::firmware::(anonymous namespace)::{}'"


@pytest.fixture(scope="module")
def debug(tmp_path_factory):
    """Gives a function that runs GDB commands around vnpu-vector-add, and returns its output."""
    folder = tmp_path_factory.mktemp("gdb")

    def session(breakpoint, *commands):
        ready = folder / "ready"
        ready.unlink(missing_ok=True)
        script = ["target remote device", "set breakpoint pending on", f"break {breakpoint}"]
        script += ["shell touch ready", "continue", *commands, "detach"]
        with ThreadPoolExecutor() as pool:
            gdb = pool.submit(
                subprocess.run,
                ["gdb-multiarch", "-batch", "-nx", BUILD / "firmware/firmware.elf"]
                + [f"-ex={line}" for line in script],
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=120,
            )
            while not ready.exists() and not gdb.done():
                time.sleep(0.05)
            assert "10000 of 10000 sums are right" in guest.run("vnpu-vector-add")
        return gdb.result().stdout

    with Guest(folder, "--gdb-device=device", "--iommu") as guest:
        yield session


def printed(output):
    return re.findall(r"^\$\d+ = (.*)$", output, re.MULTILINE)


def test_gdb_stops_steps_and_prints_in_the_firmware(debug):
    output = debug(
        "vnpu::firmware::Scheduler::create",
        "print now > 0",
        f"print {FIRMWARE_GLOBAL.format('scheduler')}.arbiters_[0].time_slice_",
        "set $before = $pc",
        "next",
        "print $pc != $before",
        f"shell sleep {PAUSE_SECONDS}",
    )
    assert re.search(r"Breakpoint 1.*Scheduler::create .*scheduler\.cpp:\d+", output), output
    assert printed(output) == ["true", "2000000", "true"], output


def test_gdb_stops_steps_and_prints_in_a_kernel(debug):
    output = debug(
        "kernels.cpp:10 if i == 70",
        "print a[i]",
        "print b[i]",
        "set $before = $pc",
        "info threads",
        "delete",
        "set scheduler-locking on",
        "next",
        "print $pc > $before",
        f"shell sleep {PAUSE_SECONDS}",
    )
    assert re.search(r"^\* .*block \(1,0,0\), thread \(6,0,0\)", output, re.MULTILINE), output
    assert printed(output) == ["70", "35", "true"], output
