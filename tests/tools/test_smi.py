# SPDX-License-Identifier: MIT
"""vnpu-smi in a guest, with each layer taken away in turn."""

import json
import re
import shlex
import subprocess

import pytest

from devkit.host import BUILD
from devkit.vm.parts import FIRMWARE

INSTALLED = "/lib/firmware/vnpu/vnpu.bin"
DRIVER = "/sys/bus/pci/drivers/vnpu"
NOBODY = "setpriv --reuid=65534 --regid=65534"


def devices(guest, options=""):
    return json.loads(guest.run(f"vnpu-smi --json {options} 2>/dev/null"))["devices"]


def first_failure(guest, prefix=""):
    status, text = guest.attempt(f"{prefix} /run/smi/bin/vnpu-smi doctor --json")
    report = json.loads(text)
    assert (status, report["ok"]) == (1, False)
    return next(check for check in report["checks"] if not check["ok"])


def follow(guest, remedy):
    guest.run(re.findall("`(.*?)`", remedy)[0].replace("sudo ", ""))


@pytest.fixture(scope="module")
def address(guest):
    # A copy, as the checkout may be in a folder that only its owner can enter.
    build = shlex.quote(str(BUILD))
    guest.run(
        f"mkdir -p /run/smi/bin /run/smi/lib && cp {build}/bin/vnpu-smi /run/smi/bin && "
        f"cp {build}/lib/libvnpu.so.1 /run/smi/lib"
    )
    return devices(guest)[0]["pci_address"]


def test_a_busy_process_shows_on_its_own_device(guest):
    guest.run(
        """ln -s "$workload" '/run/a"b\033[2J'; /run/a*J busy >/run/ready & read _ </run/ready"""
    )
    try:
        pid = int(guest.run("echo $!"))
        lines = guest.run("vnpu-smi --json --wake --watch 0.2 --count 3").splitlines()
        table = guest.run("vnpu-smi")
    finally:
        guest.attempt("kill $!; wait")
    samples = [json.loads(line)["devices"] for line in lines]
    assert len(samples) == 3
    busy, idle = max(samples, key=lambda sample: sample[0]["use_percent"])
    (process,) = busy["processes"]
    assert (process["pid"], process["command"]) == (pid, 'a"b\033[2J')
    assert 64 << 20 <= process["vram_bytes"] <= busy["memory_used_bytes"] < 128 << 20
    assert busy["memory_total_bytes"] == 256 << 20
    assert busy["use_percent"] > 0
    assert any(first["processes"][0]["compute_percent"] > 0 for first, _ in samples)
    assert busy["power_watts"] > idle["power_watts"] > 0
    assert (idle["use_percent"], idle["clock_mhz"], idle["tiles"]) == (0, 1500, 2)
    assert idle["processes"] == []
    assert re.search(rf'\| +0 \| +{pid} \| a"b', table)
    assert "\033" not in table
    assert busy["firmware"] in table


def test_looking_leaves_a_device_asleep_unless_asked(guest, address):
    power = f"/sys/bus/pci/devices/{address}/power"
    guest.run(f"echo 0 >{power}/autosuspend_delay_ms")
    guest.run(f"timeout 60 sh -c 'until grep -q suspended {power}/runtime_status; do :; done'")
    guest.run(f"echo 60000 >{power}/autosuspend_delay_ms")
    asleep = devices(guest)[0]
    assert (asleep["state"], asleep["temperature_celsius"]) == ("asleep", None)
    assert guest.run(f"cat {power}/runtime_status") == "suspended\n"
    assert devices(guest, "--wake")[0]["temperature_celsius"] > 0


@pytest.mark.parametrize("arguments", ["--watch=nan", "--count=2", "nurse", "--colour"])
def test_bad_arguments_are_named(arguments):
    result = subprocess.run([BUILD / "bin/vnpu-smi", arguments], capture_output=True, text=True)
    assert result.returncode == 1
    assert arguments.partition("=")[0] in result.stderr


def test_doctor_runs_a_job_on_each_healthy_device(guest):
    assert guest.run("vnpu-smi doctor").count("ran a job") == 2


def test_doctor_finds_what_keeps_a_user_out(guest, address):
    guest.run("chmod 600 /dev/accel/*")
    outsider = f"{NOBODY} --clear-groups"
    finding = first_failure(guest, outsider)
    assert finding["layer"] == "permissions"
    assert "udev" in finding["remedy"]
    status, text = guest.attempt(f"{outsider} /run/smi/bin/vnpu-smi")
    assert status == 1
    assert f"{address}: no permission" in text

    guest.run("chgrp video /dev/accel/* && chmod 660 /dev/accel/*")
    assert "usermod -aG video nobody" in first_failure(guest, outsider)["remedy"]
    guest.run("echo video:x:44:nobody >/run/group && mount --bind /run/group /etc/group")
    assert "Log in again" in first_failure(guest, outsider)["remedy"]
    guest.run(f"umount /etc/group && {NOBODY} --groups=video /run/smi/bin/vnpu-smi doctor")


def test_doctor_finds_a_missing_node_and_a_hidden_device(guest, address):
    guest.run("mv /dev/accel /dev/elsewhere")
    finding = first_failure(guest)
    guest.run("mv /dev/elsewhere /dev/accel")
    assert finding["layer"] == "node"
    finding = first_failure(guest, "VNPU_VISIBLE_DEVICES=1")
    assert address in finding["finding"]
    assert finding["remedy"] == "Unset VNPU_VISIBLE_DEVICES."


@pytest.mark.parametrize(
    ("damage", "layer"),
    [
        ("echo {} >" + DRIVER + "/unbind", "driver"),
        ("rmmod vnpu", "module"),
        ("cd /sys/kernel/debug/accel/{}; echo link-loss >inject; ! echo 1 >reset; cd -", "driver"),
    ],
)
def test_doctors_command_brings_the_driver_back(guest, address, damage, layer):
    guest.run(damage.format(address))
    finding = first_failure(guest)
    assert finding["layer"] == layer
    follow(guest, finding["remedy"])
    guest.run("vnpu-smi doctor")


@pytest.mark.usefixtures("address")
def test_doctor_says_what_is_wrong_with_the_firmware(guest):
    good = shlex.quote(str(FIRMWARE))
    guest.run(f"rm {INSTALLED}; rmmod vnpu; modprobe vnpu")
    for damage, verdict in [
        ("true", "is missing"),
        (f"head -c 1000 {good} >{INSTALLED}", "is truncated"),
        (f"head -c $(stat -c %s {good}) /dev/zero >>{INSTALLED}", "is corrupt"),
        (f"cp /etc/passwd {INSTALLED}", "is not vnpu firmware"),
    ]:
        guest.run(damage)
        finding = first_failure(guest)
        assert (finding["layer"], finding["finding"]) == ("firmware", f"{INSTALLED} {verdict}")
    guest.run(f"cp {good} {INSTALLED}")
    follow(guest, finding["remedy"])
    guest.run("vnpu-smi doctor")


@pytest.mark.usefixtures("address")
def test_without_a_device_both_say_so(guest):
    guest.run(f"for device in {DRIVER}/*:*; do echo 1 >$device/remove; done")
    finding = first_failure(guest)
    outcome = guest.attempt("vnpu-smi --json 2>/dev/null")
    guest.run("echo 1 >/sys/bus/pci/rescan && vnpu-smi doctor")
    assert finding["layer"] == "device"
    assert "vnpu-vm" in finding["remedy"]
    assert outcome == (1, '{"devices": []}\n')
