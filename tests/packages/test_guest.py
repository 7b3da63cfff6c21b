# SPDX-License-Identifier: MIT
"""A stock Debian on a disk image, booted as Documentation/installing.md describes."""

import re
import subprocess

import pytest

from devkit import deb, host

DISK_BYTES = 4 << 30
PARTITION_START = 1 << 20
SECTOR = 512
BOOT_CODE_BYTES = 440
SECONDS_A_BOOT = 3600

SERVICE = """\
[Unit]
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff

[Service]
Type=oneshot
ExecStart=/bin/sh -e /trial
StandardOutput=file:/dev/ttyS0

[Install]
WantedBy=graphical.target
"""
# The machine's serial number says what to try.
TRIAL = """\
echo
udevadm settle --timeout 600
if [ "$(cat /sys/class/dmi/id/product_serial)" = reinstall ]; then
    modprobe -r vnpu
    dpkg --purge vnpu-dkms
    echo "left: $(find /lib/modules/ -name 'vnpu*' | wc -l)"
    dpkg --install /debs/vnpu-dkms_*
    modprobe vnpu
    udevadm settle --timeout 600
fi
echo "module: $(modinfo -n vnpu)"
echo "driver: $(readlink /sys/class/accel/accel0/device/driver)"
echo "node: $(stat -c '%U:%G %a' /dev/accel/accel0)"
echo "member: $(runuser -u user -- vnpu-vector-add 2>&1)"
echo "outsider: $(runuser -u nobody -- vnpu-vector-add 2>&1)"
"""


def install_guest(system):
    series = "-6.12" if host.debian_release() == "bookworm" else ""
    kernel = f"linux-image{series}-amd64 linux-headers{series}-amd64"
    system.install(f"systemd-sysv udev grub-pc-bin {kernel}")
    system.install("/debs/vnpu-dkms_* /debs/vnpu-firmware_* /debs/vnpu-runtime_*")
    system.write("etc/fstab", "/dev/vda1 / ext4 defaults 0 0\n")
    system.write("etc/systemd/system/trial.service", SERVICE)
    system.write("trial", TRIAL)
    # A login prompt would take the serial port from the trial.
    system.run("systemctl enable trial; systemctl mask serial-getty@ttyS0")
    system.run("usermod --append --groups render user; apt-get clean")


def install_grub(system):
    """Returns the boot sector's code and the sectors after it; grub-install would need a device."""
    modules = "biosdisk part_msdos ext2 linux normal"
    system.run(f"grub-mkimage -O i386-pc -p '(hd0,1)/boot' -o /boot/core.img {modules}")
    arguments = f"root=/dev/vda1 quiet {host.architecture().kernel_arguments}"
    if not host.has_kvm():
        arguments += f" tsc_early_khz={host.tsc_kilohertz()}"
    system.write("boot/grub.cfg", f"linux /vmlinuz {arguments}\ninitrd /initrd.img\nboot\n")
    first = (system.path / "usr/lib/grub/i386-pc/boot.img").read_bytes()[:BOOT_CODE_BYTES]
    return first, (system.path / "boot/core.img").read_bytes()


@pytest.fixture(scope="module")
def machine(system, tmp_path_factory):
    """A folder with disk.img, and with the files of vnpu-host."""
    folder = tmp_path_factory.mktemp("guest")
    subprocess.run(["dpkg-deb", "-x", next(deb.FOLDER.glob("vnpu-host_*")), folder], check=True)
    install_guest(system)
    first, rest = install_grub(system)
    disk = folder / "disk.img"
    with disk.open("wb") as file:
        file.write(first.ljust(SECTOR, b"\0") + rest)
        file.truncate(DISK_BYTES)
    partition = f"{PARTITION_START // SECTOR},,,*"
    subprocess.run(["/sbin/sfdisk", disk], input=partition, text=True, check=True)
    contents = ["-d", system.path, "-E", f"offset={PARTITION_START},nodiscard"]
    size = f"{(DISK_BYTES - PARTITION_START) >> 10}k"
    subprocess.run(["/sbin/mkfs.ext4", "-F", *contents, disk, size], check=True)
    return folder


def boot(machine, trial):
    """Returns the lines that the guest printed as `name: value`."""
    command = [machine / "usr/bin/qemu-system-vnpu", "-machine", "q35"]
    command += ["-accel", "kvm", "-cpu", "host"] if host.has_kvm() else ["-cpu", "max"]
    command += ["-smp", "2", "-m", "4G", "-nographic", "-smbios", f"type=1,serial={trial}"]
    command += ["-drive", "file=disk.img,format=raw,if=virtio"]
    command += ["-nic", "user,model=virtio-net-pci,restrict=on"]
    command += ["-device", "pcie-root-port,id=slot0,chassis=1", "-device", "vnpu,bus=slot0"]
    log = machine / f"{trial}.log"
    with log.open("w") as sink:
        streams = {"stdin": subprocess.DEVNULL, "stdout": sink}
        subprocess.run(command, cwd=machine, **streams, timeout=SECONDS_A_BOOT, check=True)
    console = log.read_text(errors="replace")
    print(console)
    return dict(re.findall(r"^(\w+): (.*)", console, re.MULTILINE))


@pytest.fixture(scope="module")
def facts(machine):
    return boot(machine, "boot")


def test_the_module_from_dkms_loads_by_pci_id_at_boot(facts):
    assert "/updates/dkms/vnpu.ko" in facts["module"]
    assert facts["driver"].endswith("/bus/pci/drivers/vnpu")


def test_a_member_of_the_render_group_runs_a_sample(facts):
    assert facts["node"] == "root:render 660"
    assert facts["member"] == "10000 of 10000 sums are right"


def test_another_user_is_told_to_join_the_group(facts):
    assert "join the group" in facts["outsider"]


def test_the_running_guest_removes_the_module_and_builds_it_again(machine):
    facts = boot(machine, "reinstall")
    assert facts["left"] == "0"
    assert facts["member"] == "10000 of 10000 sums are right"
