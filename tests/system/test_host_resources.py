# SPDX-License-Identifier: MIT
"""What the device takes of its host, and what it does when the host is slow to give it."""

import contextlib
import ctypes
import os
import re
import shlex
import signal
import time
from pathlib import Path

import pytest

from devkit.host import BUILD
from guest import MODEL, Guest
from qmp import eventually

MIB = 1 << 20
VRAM = 402 * MIB  # the size of no other mapping
POWER = "/sys/class/accel/accel0/device/power"
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_ALL = 17, 0x4206, 0x4207, 0x40000000

# Takes "allocate COUNT SIZE" or "free", and answers each.
CLIENT = f"""
import ctypes, sys
from ctypes import byref, c_size_t, c_void_p

UNIFIED = 2
vnpu = ctypes.CDLL("{BUILD}/lib/libvnpu.so")
device, context, buffers = c_void_p(), c_void_p(), []
assert vnpu.vnpu_device_get(0, byref(device)) == 0
assert vnpu.vnpu_context_create(device, None, byref(context)) == 0
for verb, *numbers in map(str.split, sys.stdin):
    if verb == "allocate":
        count, size = map(int, numbers)
        for _ in range(count):
            data = c_void_p()
            assert vnpu.vnpu_memory_alloc(context, UNIFIED, c_size_t(size), 0, byref(data)) == 0
            ctypes.memset(data, 1, size)
            buffers.append(data)
    else:
        while len(buffers) > 1:
            assert vnpu.vnpu_memory_free(context, buffers.pop()) == 0
    print(ctypes.string_at(buffers[0], 1)[0], flush=True)
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    (folder / "client.py").write_text(CLIENT)
    with Guest(folder, f"--device-opts=vram={VRAM}") as machine:
        yield machine


def resident_vram(guest):
    smaps = Path(f"/proc/{guest.qemu_pid()}/smaps").read_text()
    return int(re.search(rf"Size: +{VRAM >> 10} kB.*?Rss: +(\d+)", smaps, re.DOTALL)[1]) << 10


def test_freed_vram_goes_back_to_the_host_and_its_neighbours_stay(guest):
    def ask(request):
        assert guest.run(f"echo {request} >&3; read -r answer <&4; echo $answer") == "1\n"

    guest.run("mkfifo /run/in /run/out; /usr/bin/python3 client.py </run/in >/run/out &")
    guest.run("exec 3>/run/in 4</run/out")
    ask("allocate 1 4096")
    for request in (f"allocate 1 {64 * MIB}", f"allocate 128 {MIB // 2}"):
        ask(request)
        assert resident_vram(guest) >= 64 * MIB
        ask("free")
        eventually(lambda: resident_vram(guest) <= 4 * MIB)

    # A client that ends while the device sleeps.
    ask(f"allocate 1 {64 * MIB}")
    guest.run(f"echo 0 >{POWER}/autosuspend_delay_ms")
    eventually(lambda: guest.run(f"cat {POWER}/runtime_status") == "suspended\n")
    assert resident_vram(guest) >= 64 * MIB
    guest.run(f"echo 5000 >{POWER}/autosuspend_delay_ms; exec 3>&- 4<&-; wait")
    eventually(lambda: resident_vram(guest) == 0)


@contextlib.contextmanager
def qemu_stopped(guest):
    pid = guest.qemu_pid()
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextlib.contextmanager
def workers_stopped(guest):
    """The guest's CPUs go on, as when the host has time for some threads and not for others."""
    ptrace = ctypes.CDLL(None).ptrace
    pid = guest.qemu_pid()
    spared = {pid} | {cpu["thread-id"] for cpu in guest.qmp("query-cpus-fast")}
    threads = {int(each.name) for each in Path(f"/proc/{pid}/task").iterdir()} - spared
    # Some of QEMU's other threads come and go.
    workers = [each for each in threads if ptrace(PTRACE_SEIZE, each, None, None) == 0]
    assert workers
    for worker in workers:
        ptrace(PTRACE_INTERRUPT, worker, None, None)
        os.waitpid(worker, WAIT_ALL)
    try:
        yield
    finally:
        for worker in workers:
            ptrace(PTRACE_DETACH, worker, None, None)


@pytest.mark.parametrize("stopped", [qemu_stopped, workers_stopped])
def test_a_host_that_holds_the_device_up_trips_no_time_out(guest, stopped):
    def completed():
        return sum(map(int, re.findall(r"completed (\d+)", guest.run(f"cat {debugfs}/queues"))))

    debugfs = "/sys/kernel/debug/accel/*:02:00.0"
    for name, value in {"heartbeat": 20, "firmware_timeout": 100, "job_hang_limit": 200}.items():
        guest.run(f"echo {value} >/sys/module/vnpu/parameters/{name}_ms")
    guest.run(f"vnpu-run {shlex.quote(str(MODEL))} --repeat 1000000 >/dev/null &")
    eventually(lambda: completed() > 100)
    with stopped(guest):
        time.sleep(1)
    before = completed()
    eventually(lambda: completed() > before + 100)
    guest.run("kill $! && { wait || true; }")
    assert guest.resets() == 0
