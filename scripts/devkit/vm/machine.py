# SPDX-License-Identifier: MIT
"""QEMU's command line."""

import json
from dataclasses import dataclass
from pathlib import Path

from devkit import host
from devkit.process import Error
from devkit.vm import parts, stock
from devkit.vm.options import Options

# A root port keeps room for a device that is plugged in later, with up to 16 GiB of VRAM.
_SPARE_WINDOW = "pref64-reserve=16G,mem-reserve=4M"
# A faster port has to report whether its link is up, and for a served device QEMU's never do. Linux
# would then give up on each bus reset.
_SILENT_LINK = "x-speed=2_5,x-width=1"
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
class Connections:
    """The numbers are descriptors that QEMU inherits, which leave nothing in the file system."""

    initramfs: int
    console: int
    ports: list[int]
    file_server: int
    mailbox: int
    gdb: Path | None
    # For a stock QEMU, a socket for each device.
    device_servers: list[Path]


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def _server(name: str, path: Path) -> list[str]:
    return ["-chardev", f"socket,id={name},path={_escaped(path)},server=on,wait=off"]


def _root_port(name: str, number: int, *properties: str) -> list[str]:
    slot = f"chassis={number + 1},addr={2 + number:x},io-reserve=0"
    return ["-device", ",".join([f"pcie-root-port,id={name}", slot, *properties])]


def _virtio_devices(options: Options, connections: Connections) -> list[str]:
    arguments = []
    if options.qemu:
        arguments += ["-chardev", f"socket,id=files,fd={connections.file_server}"]
        files = "vhost-user-fs-pci,chardev=files,queue-size=512"
    else:
        server = f"mailbox={connections.mailbox},doorbell={connections.file_server}"
        files = f"virtio-fs-mailbox-pci,{server}"
    devices = [f"{files},tag=host", f"virtio-serial-pci,max_ports={len(connections.ports) + 1}"]
    # Only behind a root port, and without a soft reset, does a virtio device outlive a suspend.
    arguments += _root_port("virtio", 0, "hotplug=off")
    for function, device in enumerate(devices):
        place = f"bus=virtio,addr=0.{function},multifunction=on"
        arguments += ["-device", f"{device},{place},x-pcie-pm-no-soft-reset=on"]
    for number, fd in enumerate(connections.ports, 1):
        arguments += ["-chardev", f"socket,id=port{number},fd={fd}"]
        arguments += ["-device", f"virtserialport,chardev=port{number},nr={number}"]
    return arguments


def _own_npu(options: Options, index: int) -> list[str]:
    device = ",".join([f"vnpu,id=vnpu{index},bus=slot{index}", *options.device_opts])
    if options.gdb_device and index == 0:
        return [*_server("device-gdb", options.gdb_device), "-device", f"{device},gdb=device-gdb"]
    return ["-device", device]


def _served_npu(server: Path, index: int) -> list[str]:
    device = {"driver": "vfio-user-pci", "id": f"vnpu{index}", "bus": f"slot{index}"}
    return ["-device", json.dumps(device | {"socket": {"type": "unix", "path": str(server)}})]


def _npus(options: Options, servers: list[Path]) -> list[str]:
    arguments = []
    for index in range(options.devices):
        if options.qemu:
            arguments += _root_port(f"slot{index}", 1 + index, _SILENT_LINK)
            arguments += _served_npu(servers[index], index)
        else:
            arguments += _root_port(f"slot{index}", 1 + index) + _own_npu(options, index)
    return arguments + _root_port("spare", 1 + options.devices, _SPARE_WINDOW)


def _iommu(options: Options) -> list[str]:
    architecture = host.architecture()
    if options.iommu == "virtio":
        return ["-device", "virtio-iommu-pci"]
    if not options.iommu:
        return []
    arguments = ["-machine", architecture.iommu_machine]
    if architecture.iommu_device:
        # Only so is QEMU told of new mappings, which it must pass on to a server.
        caching = ",caching-mode=on" if options.qemu else ""
        arguments += ["-device", architecture.iommu_device + caching]
    return arguments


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


def command_line(options: Options, machine: parts.Parts, connections: Connections) -> list[str]:
    architecture = host.architecture()
    program = options.qemu or parts.require("QEMU", parts.QEMU)
    arguments = [str(program), "-nodefaults", "-no-user-config"]
    arguments += ["-display", "none", "-machine", architecture.machine]
    if host.has_kvm():
        arguments += ["-accel", "kvm", "-cpu", "host"]
    else:
        arguments += ["-accel", "tcg", "-cpu", architecture.emulated_cpu]
    arguments += ["-smp", str(options.cpus), "-m", f"{options.memory}G"]
    if options.qemu:
        arguments += ["-object", f"memory-backend-memfd,id=ram,size={options.memory}G,share=on"]
        arguments += ["-machine", "memory-backend=ram"]
    # The ELF file inside would boot sooner, but QEMU would load it again on waking from S3.
    arguments += ["-kernel", str(parts.require("the guest kernel", machine.kernel))]
    arguments += ["-initrd", f"/proc/self/fd/{connections.initramfs}"]
    arguments += ["-append", _kernel_arguments(options)]
    arguments += ["-chardev", f"socket,id=console,fd={connections.console}"]
    arguments += ["-serial", "chardev:console"]
    if options.command:
        # A reboot would run the command again, and so for ever.
        arguments += ["-action", "reboot=shutdown"]
    arguments += _iommu(options) + _virtio_devices(options, connections)
    arguments += _npus(options, connections.device_servers)

    for name, path in {"qmp": options.qmp, "gdb": connections.gdb}.items():
        if path:
            arguments += [*_server(name, path), f"-{name}", f"chardev:{name}"]
    for pattern in options.trace:
        if not (options.qemu and stock.is_device_event(pattern)):
            arguments += ["-d", "guest_errors", "-trace", pattern]
    return arguments + options.qemu_opts
