# SPDX-License-Identifier: MIT
"""The newest Linux and QEMU that Debian offers, and libvfio-user, which comes with that QEMU.

Their programs are built for Debian 13. Each is unpacked with its libraries, and made to use those.
"""

import os
import shlex
import time
from functools import partial
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, attempt, output, say
from devkit.setup import apt, archive, kernel

_SECONDS_BETWEEN_LOOKS = 7 * 24 * 3600


def _unpack_programs(debian: archive.Archive, packages: list[str], root: Path) -> None:
    apt.install(["patchelf"])
    debian.unpack(debian.closure(packages), root)
    libraries = next(root.glob("usr/lib/*-linux-gnu"))
    loader = next(libraries.glob("ld-linux-*.so.*"))
    for path in root.rglob("*"):
        is_program = not path.is_symlink() and path.is_file() and os.access(path, os.X_OK)
        if is_program and path.parent != libraries and _has_loader(path):
            # Unlike a RUNPATH, an RPATH holds for the libraries' own libraries too.
            changes = ["--set-interpreter", str(loader), "--set-rpath", str(libraries)]
            output(["patchelf", "--force-rpath", *changes, path])


def _has_loader(program: Path) -> bool:
    return attempt(["patchelf", "--print-interpreter", program]).returncode == 0


def _look_up_newest() -> str:
    with archive.opened("the name of the newest Linux", kernel.OWN, backports=True) as debian:
        needs = debian.dependencies(f"linux-headers-{host.architecture().debian}")
    package = next(name for name in needs if name.startswith("linux-headers-"))
    return package.removeprefix("linux-headers-")


def _newest_release() -> str:
    record = cache.root() / "linux-latest"
    if not record.exists():
        cache.update_file(record, _look_up_newest().encode())
    elif time.time() - record.stat().st_mtime > _SECONDS_BETWEEN_LOOKS:
        try:
            cache.update_file(record, _look_up_newest().encode())
        except Error:
            say(f"cannot reach Debian's archive; staying with Linux {record.read_text()}")
        record.touch()
    return record.read_text()


def _fetch_kernel(release: str, folder: Path) -> None:
    with archive.opened(f"Linux {release}", kernel.OWN, backports=True) as debian:
        needs = debian.dependencies(f"linux-headers-{release}")
        compiler = next(name for name in needs if name.startswith("gcc-")).removesuffix("-for-host")
        kbuild = next(name for name in needs if name.startswith("linux-kbuild-"))
        _unpack_programs(debian, [compiler, kbuild], folder)
        kernel.unpack_headers(debian, release, folder, with_kbuild=False)
        debian.unpack([f"linux-{part}-{release}" for part in ("base", "binary", "modules")], folder)
    with (folder / "headers/.kernelvariables").open("a") as variables:
        variables.write(f"CC = {folder}/usr/bin/{compiler}\nPAHOLE = {folder}/usr/bin/pahole\n")
    kernel.index_modules(folder, release)


def latest_kernel() -> kernel.Kernel:
    release = _newest_release()
    folder = cache.entry(f"linux-{release}", partial(_fetch_kernel, release))
    modules = folder / "lib/modules" / release
    return kernel.Kernel(modules / "vmlinuz", (folder / "headers").resolve(), modules)


def stock_qemu() -> Path:
    """Returns a script that starts it with its own ROMs and modules."""
    architecture = host.architecture()
    name = f"qemu-system-{architecture.qemu}"

    def fill(folder: Path) -> None:
        otherwise = "give a QEMU of your own to vnpu-vm --qemu"
        with archive.opened("Debian's newest QEMU", otherwise, backports=True) as debian:
            _unpack_programs(debian, [architecture.stock_qemu_package], folder)
        modules = next(folder.glob("usr/lib/*-linux-gnu")) / "qemu"
        words = ["env", f"QEMU_MODULE_DIR={modules}", f"{folder}/usr/bin/{name}"]
        for roms in ("share/qemu", "share/seabios", "lib/ipxe/qemu"):
            words += ["-L", f"{folder}/usr/{roms}"]
        script = f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n'
        cache.update_file(folder / name, script.encode(), 0o755)

    return cache.entry(f"stock-qemu-{architecture.debian}", fill) / name


def libvfio_user() -> Path | None:
    """Returns its source, which no package has, or None if there is no way to get it."""
    if own := host.path_setting("LIBVFIO_USER_SRC"):
        if not (own / "include/libvfio-user.h").is_file():
            raise Error(f"LIBVFIO_USER_SRC={own} is not libvfio-user's source tree")
        return own
    if not host.debian_release():
        return None

    def fill(folder: Path) -> None:
        # QEMU 10.0 has an older copy, whose regions end at 4 GiB.
        with archive.opened("libvfio-user", "pass LIBVFIO_USER_SRC=", backports=True) as debian:
            debian.unpack_part_of_source("qemu", "subprojects/libvfio-user", folder)

    try:
        return cache.entry("libvfio-user", fill)
    except Error as error:
        say(f"leaving out the vfio-user server: {error}")
        return None
