# SPDX-License-Identifier: MIT
"""What a user is told when the driver or its firmware is not there, or is damaged."""

import shlex

import pytest

from devkit.vm.parts import FIRMWARE
from guest import MODEL, Guest, run_vm

INSTALLED = "/lib/firmware/vnpu/vnpu.bin"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("probe")


@pytest.fixture(scope="module")
def unloaded(folder):
    with Guest(folder, "--no-load") as machine:
        yield machine


@pytest.fixture
def guest(unloaded):
    yield unloaded
    unloaded.run("[ ! -d /sys/module/vnpu ] || rmmod vnpu; dmesg -C")


def flip(image, offset):
    return image[:offset] + bytes([image[offset] ^ 1]) + image[offset + 1 :]


def test_without_the_module_a_program_says_what_is_missing(guest):
    status, text = guest.attempt(f"vnpu-run {shlex.quote(str(MODEL))} --repeat 1")
    assert status == 1
    assert "modprobe vnpu" in text


def test_missing_firmware_fails_the_probe(guest):
    log = guest.run(f"rm -f {INSTALLED}; modprobe vnpu; dmesg")
    assert "firmware vnpu/vnpu.bin is missing" in log
    assert guest.nodes() == []


@pytest.mark.parametrize(
    ("damage", "verdict"),
    [
        pytest.param(lambda image: b"", "truncated", id="empty"),
        pytest.param(lambda image: image[:20], "truncated", id="part of the header"),
        pytest.param(lambda image: image[:-1], "truncated", id="last byte lost"),
        pytest.param(lambda image: flip(image, 0), "corrupt", id="magic"),
        pytest.param(lambda image: flip(image, len(image) // 2), "corrupt", id="code"),
        pytest.param(lambda image: image + b"\0", "corrupt", id="a byte too many"),
    ],
)
def test_damaged_firmware_fails_the_probe_and_good_firmware_then_works(
    guest, folder, damage, verdict
):
    (folder / "damaged.bin").write_bytes(damage(FIRMWARE.read_bytes()))
    log = guest.run(f"cp damaged.bin {INSTALLED}; modprobe vnpu; dmesg")
    assert f"firmware vnpu/vnpu.bin is {verdict}" in log
    assert guest.nodes() == []

    guest.run(f"cp {shlex.quote(str(FIRMWARE))} {INSTALLED}; rmmod vnpu; modprobe vnpu")
    assert guest.nodes() == ["accel0"]


def test_vnpu_vm_does_not_run_its_command_after_a_failed_probe(tmp_path):
    (tmp_path / "short.bin").write_bytes(FIRMWARE.read_bytes()[:1000])
    result = run_vm("--firmware", tmp_path / "short.bin", "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (125, b"")
    assert b"is truncated" in result.stderr
