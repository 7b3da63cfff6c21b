# SPDX-License-Identifier: MIT
"""One CPU's accesses to a device, while another CPU changes the memory map."""

from guest import run_vm

SCRIPT = """
import ctypes, glob, mmap, os

devices = sorted(map(os.path.realpath, glob.glob("/sys/bus/pci/drivers/vnpu/0000:*")))
os.system("rmmod vnpu")
COMMAND, MEMORY_ON, MEMORY_OFF, MAGIC = 4, b"\\x02", b"\\x00", 0x55504E56
for steady, moving in (devices, devices[::-1]):
    os.pwrite(os.open(f"{steady}/config", os.O_RDWR), MEMORY_ON, COMMAND)
    page = mmap.mmap(os.open(f"{steady}/resource0", os.O_RDWR), 4096)
    register = ctypes.c_uint64.from_buffer(page)
    if not os.fork():
        os.sched_setaffinity(0, {1})
        config = os.open(f"{moving}/config", os.O_RDWR)
        for command in (MEMORY_ON, MEMORY_OFF) * 300:
            os.pwrite(config, command, COMMAND)
        os._exit(0)
    os.sched_setaffinity(0, {0})
    seen = set()
    while not os.waitpid(-1, os.WNOHANG)[0]:
        seen |= {register.value for _ in range(1000)}
    print(seen == {MAGIC})
"""


def test_a_register_reads_true_while_another_devices_bars_come_and_go():
    result = run_vm("--devices=2", "--cpus=2", "--", "/usr/bin/python3", "-c", SCRIPT)
    assert (result.returncode, result.stdout) == (0, b"True\nTrue\n"), result.stderr
