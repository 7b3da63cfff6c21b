# SPDX-License-Identifier: MIT
"""Debian's newest QEMU, unmodified, with the device served over vfio-user."""

import os
import subprocess

import pytest

from devkit.host import BUILD, ROOT
from devkit.setup import backports

CLASSIFY = "vnpu-fashion-mnist samples/models/fashion-mnist.onnx"


def in_guest(script, *options):
    machine = [ROOT / "scripts/vnpu-vm", "--timeout=600", "--qemu", backports.stock_qemu()]
    command = [*machine, *options, "--", "sh", "-ec", script]
    return subprocess.check_output(command, cwd=ROOT, stdin=subprocess.DEVNULL, text=True)


@pytest.mark.parametrize("options", [[], ["--iommu"], ["--iommu=virtio"]], ids=str)
def test_fashion_mnist_is_classified_as_on_our_qemu(options):
    assert "accuracy: 92.40%" in in_guest(CLASSIFY, *options)


def test_without_our_qemu_the_hosts_is_taken(tmp_path):
    (tmp_path / "libexec").mkdir()
    programs = [f"libexec/{path.name}" for path in BUILD.glob("libexec/vnpu-*")]
    for name in ("bin", "firmware", "vm.json", *programs):
        (tmp_path / name).symlink_to(BUILD / name)
    search_path = f"{backports.stock_qemu().parent}:{os.environ['PATH']}"
    printed = subprocess.check_output(
        [ROOT / "scripts/vnpu-vm", "--timeout=600", "--", "vnpu-vector-add"],
        env=os.environ | {"VNPU_BUILD_DIR": str(tmp_path), "PATH": search_path},
        stdin=subprocess.DEVNULL,
    )
    assert b"10000 of 10000 sums are right" in printed
