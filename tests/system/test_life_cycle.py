# SPDX-License-Identifier: MIT
"""The whole stack, under what the machine's owner can do to it from outside."""

import re
import shlex

import pytest

from guest import MODEL, Guest
from qmp import eventually

RUN_MODEL = f"vnpu-run {shlex.quote(str(MODEL))} --repeat 1"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with Guest(tmp_path_factory.mktemp("life"), "--iommu") as machine:
        yield machine


def wait_for_progress(guest):
    def interrupts():
        table = guest.run("cat /proc/interrupts")
        rows = re.findall(r"^ *\d+:((?: +\d+)+) .*vnpu-job", table, re.MULTILINE)
        return sum(int(count) for row in rows for count in row.split())

    before = interrupts()
    eventually(lambda: interrupts() > before + 50)


def start_load(guest, device=0):
    """Keeps a device busy until an inference fails, and then leaves the status in /run/ended."""
    load = f"VNPU_VISIBLE_DEVICES={device} {RUN_MODEL}000000 & echo $! >/run/client; wait $!"
    guest.run(f"rm -f /run/ended; ({load}; echo $? >/run/ended) >/dev/null 2>&1 &")
    wait_for_progress(guest)


def end_of_load(guest):
    return int(eventually(lambda: guest.run("cat /run/ended 2>/dev/null || true")))


def plug(guest, **properties):
    guest.qmp("device_add", driver="vnpu", id="extra", bus="spare", **properties)
    eventually(lambda: len(guest.nodes()) == 2)


def unplug(guest):
    guest.qmp("device_del", id="extra")
    guest.qmp.wait_for("DEVICE_DELETED")
    assert guest.nodes() == ["accel0"]


def recover_from(guest, fault):
    # A sleeping device has no firmware to crash.
    control = "/sys/class/accel/accel0/device/power/control"
    guest.run(f"echo on >{control}")
    before = guest.resets()
    guest.qmp.inject(fault)
    eventually(lambda: guest.resets() > before)
    guest.run(f"echo auto >{control}; {RUN_MODEL}")


def test_the_sample_classifies_nine_images_in_ten(guest):
    text = guest.run(f"vnpu-fashion-mnist {shlex.quote(str(MODEL))}")
    assert float(re.search(r"accuracy: (\d+\.\d\d)%", text)[1]) >= 90


def test_unplugging_a_busy_device_fails_its_client_and_no_other(guest):
    plug(guest)
    start_load(guest, device=1)
    unplug(guest)
    assert end_of_load(guest) == 1
    guest.run(RUN_MODEL)


def test_losing_the_link_under_load_fails_the_client_and_the_slot_can_be_used_again(guest):
    plug(guest)
    start_load(guest, device=1)
    guest.qmp.inject("link-loss", device="extra")
    assert end_of_load(guest) == 1
    unplug(guest)
    plug(guest)
    guest.run(f"VNPU_VISIBLE_DEVICES=1 {RUN_MODEL}")
    unplug(guest)


def test_a_rebind_brings_back_a_device_whose_link_the_host_has_restored(guest):
    address = guest.run("basename $(realpath /sys/class/accel/accel0/device)").strip()
    for up in (False, True):
        guest.qmp("qom-set", path="vnpu0", property="link-up", value=up)
    for action in ("unbind", "bind"):
        guest.run(f"echo {address} >/sys/bus/pci/drivers/vnpu/{action}")
    guest.run(RUN_MODEL)


@pytest.mark.parametrize("fault", ["crash-firmware", "aer-fatal"])
def test_the_driver_recovers_from_a_fault_that_the_host_injects(guest, fault):
    recover_from(guest, fault)


def test_the_driver_goes_on_alone_when_the_kernel_gives_up_on_a_pci_error(guest):
    # The kernel does so if any function behind the port has no driver.
    guest.qmp("device_add", driver="virtio-serial-pci", bus="spare", addr="0.1")
    plug(guest, multifunction=True)
    sibling = "$(basename $(realpath /sys/class/accel/accel1/device) .0).1"
    unbind = f"echo {sibling} >/sys/bus/pci/drivers/virtio-pci/unbind"
    eventually(lambda: guest.attempt(unbind)[0] == 0)

    guest.qmp.inject("aer-fatal", device="extra")
    eventually(lambda: "device recovery failed" in guest.run("dmesg"))
    guest.run(f"VNPU_VISIBLE_DEVICES=1 {RUN_MODEL}")
    unplug(guest)


def test_a_client_goes_on_after_the_machine_has_slept(guest):
    start_load(guest)
    guest.sleep(2)
    wait_for_progress(guest)
    guest.run("kill -9 $(cat /run/client)")
    assert end_of_load(guest) == 128 + 9


def test_after_a_sleep_the_machine_reports_pci_errors_and_can_sleep_again(guest):
    for _ in range(2):
        guest.sleep(2)
    recover_from(guest, "aer-nonfatal")


def test_a_reboot_under_load_gives_a_working_device(guest):
    start_load(guest)
    guest.qmp("set-action", reboot="reset")
    guest.qmp("system_reset")
    guest.wait_for_boot()
    guest.run(RUN_MODEL)
