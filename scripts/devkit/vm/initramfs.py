# SPDX-License-Identifier: MIT
"""Builds the guest's initramfs."""

import os
import re
import shlex
import stat
from pathlib import Path, PurePosixPath

from devkit import host
from devkit.process import Error
from devkit.vm import modules, parts, share
from devkit.vm.options import Options

BOOT_MODULES = ("virtio_pci", "virtio_console", "virtiofs")
IOMMU_MODULE = "virtio_iommu"
# These make `modprobe vnpu` load the module as last built, though no tree lists it.
_MODPROBE_RULES = """\
install {name} [ -d /sys/module/{name} ] || /run/vnpu/load-driver {parameters} $CMDLINE_OPTS
remove {name} rmmod {name}
"""
# The guest's copy of the firmware is its own to change, until the host has another one.
_LOAD_DRIVER = b"""\
#!/bin/sh
firmware=$(cat /run/vnpu/firmware)
if [ -e "$firmware" ] && ! cmp -s "$firmware" /run/vnpu/offered.bin; then
    cp "$firmware" /run/vnpu/offered.bin &&
        install -D -m 644 "$firmware" /lib/firmware/vnpu/vnpu.bin || exit
fi
insmod "$(cat /run/vnpu/driver)" "$@" || exit
[ ! -e /run/vnpu/tell-gdb ] || . /run/vnpu/tell-gdb
"""
# For gdb_symbols.py. It runs at boot, and after each load of the driver.
_TELL_GDB = """\
grep -r '' /sys/module/{name}/sections >{folder}/draft 2>/dev/null || true
mv {folder}/draft {folder}/sections
if [ ! -e {folder}/vmlinux ] && [ ! -e {folder}/kallsyms ]; then
    cat /proc/kallsyms >{folder}/draft && mv {folder}/draft {folder}/kallsyms
fi
"""
# The module loader takes these for every module.
_COMMON_PARAMETERS = {"async_probe", "dyndbg"}


def _cpio(files: dict[str, bytes]) -> bytes:
    """Packs files, all executable, and their folders in the kernel's "newc" format."""
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents} - {"."}
    entries = [(name, stat.S_IFDIR, b"") for name in sorted(folders)]
    entries += [(name, stat.S_IFREG, content) for name, content in files.items()]
    archive = bytearray()
    for inode, (name, kind, content) in enumerate([*entries, ("TRAILER!!!", 0, b"")], 1):
        fields = (inode, kind | 0o755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        for piece in (header.encode(), content):
            archive += piece
            archive += bytes(-len(archive) % 4)
    return bytes(archive)


def _appended_parameters(options: Options, driver: bytes) -> list[str]:
    """Returns the driver's part of the kernel's command line, which insmod would not read."""
    words = re.findall(r'(?:[^\s"]|"[^"]*")+', " ".join(options.append))
    prefix = f"{modules.name_of(driver)}."
    ours = [word.replace(prefix, "", 1) for word in words if word.lstrip('"').startswith(prefix)]
    known = modules.parameters(driver)
    for parameter in ours:
        name = parameter.strip('"').partition("=")[0]
        # Linux would load the driver all the same.
        if name.replace("-", "_") not in known | _COMMON_PARAMETERS:
            raise Error(f"the driver has no parameter {name}; it has {', '.join(sorted(known))}")
    return ours


def _settings(options: Options, machine: parts.Parts, parameters: list[str], ports: int) -> bytes:
    """Returns the shell variables that scripts/guest/init reads."""
    is_installed = (machine.kernel_modules / "modules.dep").exists()
    settings = {
        "writable": shlex.join(map(str, share.writable_folders())),
        "firmware_folder": str(share.firmware_folder()),
        "module_folder": str(share.module_folder(machine)),
        "module_tree": str(machine.kernel_modules.resolve()) if is_installed else "",
        "parameters": " ".join(parameters),
        # Somebody else's module need not get as far as taking a device.
        "devices": "0" if options.module else str(options.devices),
        "ports": str(ports),
        "iommu": options.iommu or "",
    }
    return os.fsencode("".join(f"{k}={shlex.quote(v)}\n" for k, v in settings.items()))


def build(options: Options, machine: parts.Parts, ports: int, gdb_folder: Path | None) -> bytes:
    name, parameters = "vnpu", []
    files = {
        "init": (host.ROOT / "scripts/guest/init").read_bytes(),
        "bin/busybox": parts.require("busybox", machine.busybox).read_bytes(),
        "run/vnpu/agent": parts.require("the guest's agent", parts.AGENT).read_bytes(),
    }

    firmware = options.firmware or parts.FIRMWARE
    driver = options.module or machine.driver
    if options.load or firmware.exists():
        image = parts.require("the firmware", firmware).read_bytes()
        files["lib/firmware/vnpu/vnpu.bin"] = files["run/vnpu/offered.bin"] = image
    needed = [*BOOT_MODULES, *([IOMMU_MODULE] if options.iommu == "virtio" else [])]
    if options.load or driver.exists():
        content = parts.require("the kernel module", driver).read_bytes()
        name = modules.name_of(content)
        if not name:
            raise Error(f"{driver} is not a kernel module, or is compressed")
        if options.gdb_device and "debug_mode" in modules.parameters(content):
            parameters.append("debug_mode=1")
        needed += modules.dependencies(content)
        files["run/vnpu/driver"] = os.fsencode(driver)
        files["run/vnpu/firmware"] = os.fsencode(firmware)
        files["run/vnpu/load-driver"] = _LOAD_DRIVER
        rules = _MODPROBE_RULES.format(name=name, parameters=" ".join(parameters))
        files["run/modprobe.d/vnpu.conf"] = rules.encode()
        parameters += _appended_parameters(options, content)
        if options.load:
            files["vnpu.ko"] = content
    if gdb_folder:
        folder = shlex.quote(str(gdb_folder))
        files["run/vnpu/tell-gdb"] = os.fsencode(_TELL_GDB.format(name=name, folder=folder))
    files["settings"] = _settings(options, machine, parameters, ports)
    ordered = modules.in_load_order(machine.kernel_modules, needed)
    for position, (title, module) in enumerate(ordered.items()):
        files[f"modules/{position:03}-{title}.ko"] = module
    return _cpio(files)
