# SPDX-License-Identifier: MIT
"""The device in other surroundings: behind a switch and virtio-iommu, and in a stock QEMU."""

import os
import random
import shlex
import signal

import pytest

from devkit import host
from devkit.setup import backports
from devkit.vm.parts import VFIO_USER_SERVER
from guest import Guest, children, run_vm
from qmp import eventually

SUMS = "10000 of 10000 sums are right"
SWITCH = (
    "-device x3130-upstream,id=up,bus=spare -device xio3130-downstream,id=down,bus=up,chassis=9"
    " -device vnpu,bus=down"
)


def test_the_device_works_behind_a_switch_and_virtio_iommu():
    device = "/sys/class/accel/accel0/device"
    script = f"realpath {device} {device}/iommu; cat {device}/iommu_group/type; vnpu-vector-add"
    options = ("--cpus=1", "--devices=0", "--iommu=virtio", "--qemu-opts", SWITCH)
    result = run_vm(*options, "--", "sh", "-ec", script, input="", text=True)
    assert result.returncode == 0, result.stderr
    place, iommu, domain, *_ = result.stdout.splitlines()
    assert place.count("/0000:") == 4
    assert "virtio" in iommu
    assert domain.startswith("DMA")
    assert SUMS in result.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stock")


@pytest.fixture(scope="module")
def stock(folder):
    if not (host.debian_release() and VFIO_USER_SERVER.exists()):
        pytest.skip("a stock QEMU and libvfio-user come from Debian's backports")
    with Guest(folder, f"--qemu={backports.stock_qemu()}", "--iommu") as machine:
        yield machine


def test_a_stock_qemu_computes(stock):
    assert SUMS in stock.run("vnpu-vector-add")


def test_a_stock_qemu_shares_files_by_the_same_rules(stock, folder):
    data = random.Random(1).randbytes(5_000_000)
    (folder / "in").write_bytes(data)
    stock.run("cp in out")
    assert (folder / "out").read_bytes() == data
    assert "Read-only" in stock.attempt(f"touch {shlex.quote(str(host.ROOT))}/Makefile")[1]


def test_a_server_that_dies_looks_like_a_lost_link(stock):
    state = "cat /sys/kernel/debug/accel/*:02:00.0/state"
    stock.run("echo on >/sys/class/accel/accel0/device/power/control")
    os.kill(children(stock.pid)["vnpu-vfio-user"], signal.SIGKILL)
    eventually(lambda: "lost" in stock.run(state))
    assert "device lost: its link is down" in stock.run("dmesg")
    assert stock.attempt("vnpu-vector-add")[0] == 1
    stock.run("rmmod vnpu")
