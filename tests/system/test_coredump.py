# SPDX-License-Identifier: MIT
"""vnpu-coredump, on a dump that the driver really made."""

import shlex
import subprocess

import pytest

from devkit.host import ROOT
from guest import Guest

DECODER = ROOT / "scripts/vnpu-coredump"

# Makes a queue with DRM_IOCTL_VNPU_VM_CREATE and _QUEUE_CREATE, and crashes the firmware.
CRASH = r"""
import fcntl, glob, os, struct, time
with open("/proc/self/comm", "w") as name:
    name.write("red\x1b[31m")
node = os.open("/dev/accel/accel0", os.O_RDWR)
vm = fcntl.ioctl(node, 0xC0086447, bytes(8))[4:]
fcntl.ioctl(node, 0xC020644B, vm + struct.pack("<II20x", 0, 1))
with open(glob.glob("/sys/kernel/debug/accel/*/inject")[0], "w") as inject:
    inject.write("crash-firmware")
while not glob.glob("/sys/class/devcoredump/devcd*/failing_device"):
    time.sleep(0.1)
"""


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    """Returns what the decoder printed in the guest, and the dump."""
    folder = tmp_path_factory.mktemp("coredump")
    (folder / "crash.py").write_text(CRASH)
    with Guest(folder) as guest:
        guest.run("/usr/bin/python3 -S crash.py; cat /sys/class/devcoredump/devcd*/data > dump")
        return guest.run(shlex.quote(str(DECODER))), (folder / "dump").read_bytes()


def decode(tmp_path, dump):
    (tmp_path / "dump").write_bytes(dump)
    return subprocess.run([DECODER, tmp_path / "dump"], capture_output=True, text=True)


def test_the_report_gives_the_cause_the_queues_and_the_log(crash):
    report, _ = crash
    assert "reason:    firmware crash (reset 1)" in report
    assert "core:      halted: injected crash at pc 0x" in report
    assert "queue 0: address space 1, low priority" in report
    assert "is ready" in report.partition("firmware log:")[2]


def test_a_process_name_cannot_drive_the_terminal(crash):
    report, _ = crash
    assert r"(red\x1b[31m)" in report


def test_a_saved_dump_decodes_on_the_host(crash, tmp_path):
    report, dump = crash
    assert decode(tmp_path, dump).stdout == report


@pytest.mark.parametrize(
    ("damage", "verdict"),
    [
        pytest.param(lambda dump: b"", "not a vnpu core dump", id="empty"),
        pytest.param(lambda dump: dump[:100], "truncated", id="part of the header"),
        pytest.param(lambda dump: dump[:-1], "truncated", id="last byte lost"),
        pytest.param(lambda dump: dump[:-1] + b"\xff", "wrong checksum", id="changed"),
        pytest.param(lambda dump: dump[:12] + b"\2" + dump[13:], "version 2", id="newer"),
    ],
)
def test_a_damaged_dump_is_refused_with_the_cause(crash, tmp_path, damage, verdict):
    result = decode(tmp_path, damage(crash[1]))
    assert (result.returncode, result.stdout) == (1, "")
    assert verdict in result.stderr
