# SPDX-License-Identifier: MIT
"""QEMU's command line."""

from dataclasses import dataclass
from pathlib import Path

from devkit import host
from devkit.process import Error
from devkit.vm import parts
from devkit.vm.options import Options

# A root port keeps room for a device that is plugged in later, with up to 16 GiB of VRAM.
_SPARE_WINDOW = "pref64-reserve=16G,mem-reserve=4M"
# Linux would cut a longer one short.
_LONGEST_COMMAND_LINE = 2047
# What a guest with no network and no secrets can do without; together, over a second of its boot.
_QUICK_BOOT = (
    "mitigations=off",
    "nokaslr",
    "swiotlb=2048",
    "cryptomgr.notests",
    "initcall_blacklist=jent_mod_init,load_system_certificate_list,init_ima,init_encrypted",
)


@dataclass(frozen=True)
class Descriptors:
    """What QEMU inherits. With nothing in the file system, nothing can be left there."""

    initramfs: int
    console: int
    channel: int
    stop_button: int
    mailbox: int
    doorbell: int


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def _server(name: str, path: Path) -> list[str]:
    return ["-chardev", f"socket,id={name},path={_escaped(path)},server=on,wait=off"]


def _root_port(name: str, number: int, *properties: str) -> list[str]:
    slot = f"chassis={number + 1},addr={2 + number:x},io-reserve=0"
    return ["-device", ",".join([f"pcie-root-port,id={name}", slot, *properties])]


def _virtio_devices(descriptors: Descriptors) -> list[str]:
    server = f"mailbox={descriptors.mailbox},doorbell={descriptors.doorbell}"
    devices = [f"virtio-fs-mailbox-pci,tag=host,{server}", "virtio-serial-pci,max_ports=3"]
    # Only behind a root port, and without a soft reset, does a virtio device outlive a suspend.
    arguments = _root_port("virtio", 0, "hotplug=off")
    for function, device in enumerate(devices):
        place = f"bus=virtio,addr=0.{function},multifunction=on"
        arguments += ["-device", f"{device},{place},x-pcie-pm-no-soft-reset=on"]
    for number, fd in enumerate((descriptors.channel, descriptors.stop_button), 1):
        arguments += ["-chardev", f"socket,id=port{number},fd={fd}"]
        arguments += ["-device", f"virtserialport,chardev=port{number},nr={number}"]
    return arguments


def _npus(options: Options) -> list[str]:
    arguments = []
    for index in range(options.devices):
        device = ",".join([f"vnpu,id=vnpu{index},bus=slot{index}", *options.device_opts])
        if options.gdb_device and index == 0:
            arguments += _server("device-gdb", options.gdb_device)
            device += ",gdb=device-gdb"
        arguments += [*_root_port(f"slot{index}", 1 + index), "-device", device]
    return arguments + _root_port("spare", 1 + options.devices, _SPARE_WINDOW)


def _kernel_arguments(options: Options) -> str:
    words = [
        host.architecture().kernel_arguments,
        "hostname=vnpu-vm loglevel=5 oops=panic",
        *_QUICK_BOOT,
    ]
    if not host.has_kvm() and (kilohertz := host.tsc_kilohertz()):
        # The emulated counter is the host's. On a busy host the guest mismeasures it tenfold.
        words.append(f"tsc_early_khz={kilohertz}")
    if options.gdb:
        words.append("nosoftlockup")
    line = " ".join(words + options.append)
    if (excess := len(line.encode()) - _LONGEST_COMMAND_LINE) > 0:
        raise Error(f"--append is {excess} bytes too long for the kernel's command line")
    return line


def command_line(
    options: Options, machine: parts.Parts, descriptors: Descriptors, gdb_socket: Path | None
) -> list[str]:
    architecture = host.architecture()
    arguments = [str(parts.require("QEMU", parts.QEMU)), "-nodefaults", "-no-user-config"]
    arguments += ["-display", "none", "-machine", architecture.machine]
    if host.has_kvm():
        arguments += ["-accel", "kvm", "-cpu", "host"]
    else:
        arguments += ["-accel", "tcg", "-cpu", architecture.emulated_cpu]
    arguments += ["-smp", str(options.cpus), "-m", f"{options.memory}G"]
    # The ELF file inside would boot sooner, but QEMU would load it again on waking from S3.
    arguments += ["-kernel", str(parts.require("the guest kernel", machine.kernel))]
    arguments += ["-initrd", f"/proc/self/fd/{descriptors.initramfs}"]
    arguments += ["-append", _kernel_arguments(options)]
    arguments += ["-chardev", f"socket,id=console,fd={descriptors.console}"]
    arguments += ["-serial", "chardev:console"]
    if options.command:
        # A reboot would run the command again, and so for ever.
        arguments += ["-action", "reboot=shutdown"]
    if options.iommu:
        arguments += ["-machine", architecture.iommu_machine]
        if architecture.iommu_device:
            arguments += ["-device", architecture.iommu_device]
    arguments += _virtio_devices(descriptors) + _npus(options)

    for name, path in {"qmp": options.qmp, "gdb": gdb_socket}.items():
        if path:
            arguments += [*_server(name, path), f"-{name}", f"chardev:{name}"]
    for pattern in options.trace:
        arguments += ["-d", "guest_errors", "-trace", pattern]
    return arguments
