# SPDX-License-Identifier: MIT
"""Facts about this machine, and this checkout or installation."""

import json
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from devkit.process import Error

ROOT = Path(__file__).resolve().parents[2]
# In an installation, LIBDIR/vnpu stands in for both the checkout and its build folder.
IS_INSTALLED = (ROOT / "installation.json").exists()
_INSTALLATION = json.loads((ROOT / "installation.json").read_text()) if IS_INSTALLED else {}
# `make coverage` says so by naming a folder for the counters, and has a build of its own.
MEASURES_COVERAGE = "VNPU_PROFILES" in os.environ
COVERAGE_BUILD = ROOT / "build/coverage"
# A tree that CMake has configured, and that the scripts take as it is.
CHOSEN_BUILD = os.environ.get("VNPU_BUILD_DIR")
_USUAL_BUILD = COVERAGE_BUILD if MEASURES_COVERAGE else ROOT / "build"
BUILD = ROOT if IS_INSTALLED else Path(CHOSEN_BUILD or _USUAL_BUILD).absolute()
PREFIX = Path(os.path.normpath(BUILD / _INSTALLATION.get("prefix", ".")))
PROGRAMS = Path(os.path.normpath(BUILD / _INSTALLATION.get("programs", "bin")))


@dataclass(frozen=True)
class Architecture:
    """All that depends on the host's processor, which is also the guest's."""

    qemu: str
    debian: str
    qemu_devices: tuple[str, ...]
    qemu_options: tuple[str, ...]
    qemu_packages: tuple[str, ...]
    stock_qemu_package: str
    roms: tuple[str, ...]
    machine: str
    emulated_cpu: str
    iommu_machine: str
    iommu_device: str | None
    kernel_image: str
    kernel_arguments: str


_ARCHITECTURES = {
    "x86_64": Architecture(
        qemu="x86_64",
        debian="amd64",
        qemu_devices=("Q35", "VTD"),
        qemu_options=(),
        qemu_packages=(),
        stock_qemu_package="qemu-system-x86",
        roms=(
            "bios-256k.bin",
            "efi-virtio.rom",
            "kvmvapic.bin",
            "linuxboot_dma.bin",
            "vgabios-stdvga.bin",
        ),
        machine="q35,sata=off,smbus=off,i8042=off,smm=off",
        # Told that string instructions are fast, memset() takes them, and is ten times slower.
        emulated_cpu="max,la57=off,pku=off,pks=off,erms=off,fsrm=off,fsrs=off,fsrc=off,fzrm=off",
        iommu_machine="kernel-irqchip=split",
        iommu_device="intel-iommu,intremap=on",
        kernel_image="arch/x86/boot/bzImage",
        # On a busy host the guest's clock checks fail for no fault of the clocks.
        kernel_arguments="console=ttyS0 intel_iommu=on no_timer_check tsc=reliable",
    ),
    "aarch64": Architecture(
        qemu="aarch64",
        debian="arm64",
        qemu_devices=("ARM_VIRT", "ARM_V7M"),
        qemu_options=("--enable-fdt=system",),
        qemu_packages=("libfdt-dev",),
        stock_qemu_package="qemu-system-arm",
        roms=(),
        machine="virt,gic-version=max",
        emulated_cpu="max,pauth-impdef=on",
        iommu_machine="iommu=smmuv3",
        iommu_device=None,
        kernel_image="arch/arm64/boot/Image",
        kernel_arguments="console=ttyAMA0",
    ),
}


def version() -> str:
    if IS_INSTALLED:
        return str(_INSTALLATION["version"])
    found = re.search(r"project\(vnpu VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    return found[1] if found else "unknown"


def architecture() -> Architecture:
    machine = platform.machine()
    if machine not in _ARCHITECTURES:
        raise Error(f"this host is {machine}; vnpu needs {' or '.join(_ARCHITECTURES)}")
    return _ARCHITECTURES[machine]


def debian_release() -> str | None:
    """Returns the code name of Debian 12 or 13, and None on any other system."""
    facts = platform.freedesktop_os_release()
    name = facts.get("VERSION_CODENAME")
    return name if facts["ID"] == "debian" and name in ("bookworm", "trixie") else None


def llvm(tool: str) -> str:
    """Names an LLVM program or package in the version that this system should use."""
    return tool + {"bookworm": "-15", "trixie": "-19", None: ""}[debian_release()]


def has_kvm() -> bool:
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    # Some virtual machines have a /dev/kvm on which a guest dies without a word.
    flags = Path("/proc/cpuinfo").read_text().split()
    return platform.machine() != "x86_64" or "vmx" in flags or "svm" in flags


def tsc_kilohertz() -> int | None:
    """Returns the rate of an x86 host's time-stamp counter, which Linux reports doubled."""
    found = re.search(r"^bogomips\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return round(float(found[1]) * 500) if found and platform.machine() == "x86_64" else None


def jobs() -> int:
    text = os.environ.get("JOBS")
    if not text:
        return len(os.sched_getaffinity(0))
    if not text.isdecimal() or int(text) < 1:
        raise Error(f"JOBS={text} is not a positive number")
    return int(text)


def path_setting(name: str) -> Path | None:
    """Reads a path that the user may give as `make NAME=PATH`."""
    text = os.environ.get(name)
    if not text:
        return None
    path = Path(text).expanduser().absolute()
    if not path.exists():
        raise Error(f"{name}={text} does not exist")
    return path
