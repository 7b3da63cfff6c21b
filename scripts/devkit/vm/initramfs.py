# SPDX-License-Identifier: MIT
"""Builds the guest's initramfs, which also tells it what to run."""

import os
import re
import shlex
import stat
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from devkit import host
from devkit.process import Error
from devkit.vm import modules, parts, share
from devkit.vm.options import Options

BOOT_MODULES = ("virtio_pci", "virtio_console", "virtiofs")
_SHELL = ("bash", "--norc")
_SHELL_ENVIRONMENT = {"PS1": r"vnpu-vm:\w# ", "HISTFILE": os.devnull}
# These name things that only the host has, or may write.
_HOST_ONLY = ("XDG_RUNTIME_DIR", "MAKEFLAGS", "MFLAGS", "MAKELEVEL")
# These make `modprobe vnpu` load the module as last built, though no tree lists it.
_MODPROBE_RULES = b"""\
install vnpu [ -d /sys/module/vnpu ] || /run/vnpu/load-driver %s $CMDLINE_OPTS
remove vnpu rmmod vnpu
"""
# The guest's copy of the firmware is its own to change, until the host has another one.
_LOAD_DRIVER = b"""\
#!/bin/sh
firmware=$(cat /run/vnpu/firmware)
if [ -e "$firmware" ] && ! cmp -s "$firmware" /run/vnpu/offered.bin; then
    cp "$firmware" /run/vnpu/offered.bin &&
        install -D -m 644 "$firmware" /lib/firmware/vnpu/vnpu.bin || exit
fi
exec insmod "$(cat /run/vnpu/driver)" "$@"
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


def _strings(strings: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(text) + b"\0" for text in strings)


def _environment(options: Options) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _HOST_ONLY}
    environment["TMPDIR"] = "/run/tmp"
    search_path = environment.get("PATH", os.defpath)
    environment["PATH"] = f"{search_path}:/usr/sbin:/sbin"
    # What is in /usr is found anyway, and must not get ahead of the user's virtual environment.
    if host.PREFIX.as_posix() != "/usr":
        for name, folder in {"PATH": parts.PROGRAMS, "PYTHONPATH": parts.PYTHON_PACKAGES}.items():
            environment[name] = ":".join(filter(None, (str(folder), environment.get(name))))
    return environment if options.command else environment | _SHELL_ENVIRONMENT


def _appended_parameters(options: Options, driver: bytes) -> list[str]:
    """Returns the driver's part of the kernel's command line, which insmod would not read."""
    words = re.findall(r'(?:[^\s"]|"[^"]*")+', " ".join(options.append))
    ours = [word.replace("vnpu.", "", 1) for word in words if re.match(r'"?vnpu\.', word)]
    known = modules.parameters(driver)
    for parameter in ours:
        name = parameter.strip('"').partition("=")[0]
        # Linux would load the driver all the same.
        if name.replace("-", "_") not in known | _COMMON_PARAMETERS:
            raise Error(f"the driver has no parameter {name}; it has {', '.join(sorted(known))}")
    return ours


def _settings(options: Options, machine: parts.Parts, parameters: list[str]) -> bytes:
    """Returns the shell variables that scripts/guest/init reads."""
    is_installed = (machine.kernel_modules / "modules.dep").exists()
    settings = {
        "writable": shlex.join(map(str, share.writable_folders())),
        "firmware_folder": str(share.firmware_folder()),
        "module_folder": str(share.module_folder(machine)),
        "module_tree": str(machine.kernel_modules.resolve()) if is_installed else "",
        "parameters": " ".join(parameters),
        "devices": str(options.devices),
    }
    return os.fsencode("".join(f"{k}={shlex.quote(v)}\n" for k, v in settings.items()))


def build(options: Options, machine: parts.Parts) -> bytes:
    parameters = ["debug_mode=1"] if options.gdb_device else []
    files = {
        "init": (host.ROOT / "scripts/guest/init").read_bytes(),
        "bin/busybox": parts.require("busybox", machine.busybox).read_bytes(),
        "run/vnpu/agent": parts.require("the guest's agent", parts.AGENT).read_bytes(),
        "run/vnpu/arguments": _strings(options.command or _SHELL),
        "run/vnpu/environment": _strings(f"{k}={v}" for k, v in _environment(options).items()),
        "run/vnpu/directory": _strings([str(Path.cwd())]),
    }

    firmware = options.firmware or parts.FIRMWARE
    driver = options.module or machine.driver
    if options.load or firmware.exists():
        image = parts.require("the firmware", firmware).read_bytes()
        files["lib/firmware/vnpu/vnpu.bin"] = files["run/vnpu/offered.bin"] = image
    needed = list(BOOT_MODULES)
    if options.load or driver.exists():
        content = parts.require("the kernel module", driver).read_bytes()
        needed += modules.dependencies(content)
        files["run/vnpu/driver"] = os.fsencode(driver)
        files["run/vnpu/firmware"] = os.fsencode(firmware)
        files["run/vnpu/load-driver"] = _LOAD_DRIVER
        files["run/modprobe.d/vnpu.conf"] = _MODPROBE_RULES % " ".join(parameters).encode()
        parameters += _appended_parameters(options, content)
        if options.load:
            files["vnpu.ko"] = content
    files["settings"] = _settings(options, machine, parameters)
    for position, (name, module) in enumerate(
        modules.in_load_order(machine.kernel_modules, needed).items()
    ):
        files[f"modules/{position:03}-{name}.ko"] = module
    return _cpio(files)
