# SPDX-License-Identifier: MIT
"""Installs a tree that needs neither the checkout nor the cache, and can be moved."""

import os
import pwd
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from devkit import build, cache, host
from devkit.process import Error, output, run, say
from devkit.vm import initramfs, modules, parts

_MANIFEST = Path("lib/vnpu/manifest")


def gather_machine() -> None:
    """Copies the parts of the virtual machine that CMake does not build to where it takes them."""
    folder = host.BUILD / "machine"
    cache.update_file(folder / "libexec" / parts.QEMU.name, parts.QEMU.read_bytes(), 0o755)
    for rom in host.architecture().roms:
        name = Path("share/qemu", rom)
        cache.update_file(folder / name, (host.BUILD / name).read_bytes())

    built = parts.Parts.load()
    copy = parts.Parts(
        kernel=Path("guest/vmlinuz"),
        kernel_release=built.kernel_release,
        kernel_symbols=Path("guest/vmlinux"),
        kernel_modules=Path("guest/modules"),
        driver=Path("guest/vnpu.ko"),
        busybox=Path("guest/busybox"),
    )
    driver = built.driver.read_bytes()
    needed = [*initramfs.BOOT_MODULES, initramfs.IOMMU_MODULE, *modules.dependencies(driver)]
    modules.write_tree(
        folder / copy.kernel_modules, modules.in_load_order(built.kernel_modules, needed)
    )
    cache.update_file(folder / copy.driver, driver)
    cache.update_file(folder / copy.kernel, built.kernel.read_bytes())
    cache.update_file(folder / copy.busybox, built.busybox.read_bytes())
    copy.save(folder)


def stage(folder: Path, libdir: str) -> None:
    """Builds everything, and fills `folder` with a whole installation."""
    build.configure(with_frontends=True, libdir=libdir)
    build.everything()
    os.umask(0o022)
    with cache.locked(host.BUILD / "ninja"):
        gather_machine()
        output(["cmake", "--install", host.BUILD, "--prefix", folder], env={"DESTDIR": ""})


def _libdir() -> str:
    libdir = Path(os.environ.get("LIBDIR") or "lib")
    if libdir.is_absolute() or ".." in libdir.parts or not libdir.parts:
        raise Error(f"LIBDIR={libdir} must be a folder below PREFIX, such as lib64")
    return str(libdir)


def _stage_as_owner(folder: Path) -> None:
    """Under sudo, root would build QEMU again in its own cache, and leave its files in build/."""
    owner = host.ROOT.stat().st_uid
    if os.geteuid() != 0 or owner == 0 or os.environ.get("SUDO_UID") != str(owner):
        stage(folder, _libdir())
        return
    user = pwd.getpwuid(owner)
    os.chown(folder, owner, user.pw_gid)
    as_owner = ["setpriv", f"--reuid={owner}", f"--regid={user.pw_gid}", "--init-groups"]
    command = [str(host.ROOT / "scripts/dev"), "stage", str(folder), _libdir()]
    run([*as_owner, *command], env={"HOME": user.pw_dir})


def _destination() -> Path:
    prefix = Path(os.environ.get("PREFIX") or "/usr/local").expanduser().absolute()
    if ":" in str(prefix):
        raise Error(f"PREFIX={prefix} has a colon, so its programs could not be put on PATH")
    root = Path(os.environ.get("DESTDIR") or "/").expanduser().absolute()
    destination = root / prefix.relative_to("/")
    existing = next(path for path in (destination, *destination.parents) if path.exists())
    if not existing.is_dir():
        raise Error(f"cannot install into {destination}: {existing} is not a folder")
    if not os.access(existing, os.W_OK):
        raise Error(f"you may not write to {existing}; use sudo, or choose another PREFIX=")
    if destination.resolve() == host.ROOT or destination.resolve().is_relative_to(host.BUILD):
        raise Error(f"{destination} is where vnpu is built; choose another PREFIX=")
    return destination


def _installed(destination: Path) -> set[Path]:
    manifest = destination / _MANIFEST
    names = {Path(line) for line in manifest.read_text().splitlines()} if manifest.exists() else ()
    if any(name.is_absolute() or ".." in name.parts for name in names):
        raise Error(f"{manifest} is damaged: it names files outside {destination}")
    return set(names)


def _record(destination: Path, names: Iterable[Path]) -> None:
    cache.update_file(destination / _MANIFEST, "".join(f"{n}\n" for n in sorted(names)).encode())


def _remove(destination: Path, names: set[Path]) -> None:
    for name in names:
        path = destination / name
        path.unlink(missing_ok=True)
        if path.suffix == ".py":
            shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
    # Folders such as bin/ are not ours, even when they are empty.
    ours = {folder for name in names for folder in name.parents if "vnpu" in str(folder)}
    for folder in sorted(ours, reverse=True):
        with suppress(OSError):
            (destination / folder).rmdir()


def _copy(source: Path, target: Path) -> None:
    if not source.is_symlink():
        cache.update_file(target, source.read_bytes(), source.stat().st_mode & 0o777)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    draft.symlink_to(source.readlink())
    draft.replace(target)


def install() -> None:
    destination = _destination()
    earlier = _installed(destination)
    with tempfile.TemporaryDirectory(prefix="vnpu-install-") as scratch:
        tree = Path(scratch)
        _stage_as_owner(tree)
        os.umask(0o022)
        names = {path.relative_to(tree) for path in tree.rglob("*") if not path.is_dir()}
        # Recorded first, so that an interrupted installation can be removed too.
        _record(destination, names | earlier)
        for name in sorted(names):
            _copy(tree / name, destination / name)
    _remove(destination, earlier - names)
    _record(destination, names)
    say(f"installed {len(names)} files into {destination}")


def uninstall() -> None:
    destination = _destination()
    names = _installed(destination)
    if not names:
        raise Error(f"`make install` has put nothing into {destination}; pass the same PREFIX=")
    _remove(destination, names)
    _remove(destination, {_MANIFEST})
    say(f"removed {len(names)} files from {destination}")
