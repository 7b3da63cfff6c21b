# SPDX-License-Identifier: MIT
"""Builds QEMU with the vnpu device.

All checkouts share one build tree. Each version of the PCI shell is linked there once, and every
checkout takes a copy of the program that matches its own. The device core is not part of it: the
copy loads the libvnpu-device.so beside it.
"""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, attempt, output, run_logged
from devkit.setup import archive

# The one that is fetched. QEMU_SRC may have any for which there are patches.
SERIES = "10.0"
_PATCHES = host.ROOT / "qemu-device/pci/patches"

_OTHERWISE = f"pass QEMU_SRC=<an unpacked release of QEMU {SERIES}>"
# Debian's tarball has no Python wheels and no firmware blobs; these make it build without them.
_DEBIAN_PATCHES = ("disable-pycotap.patch", "skip-unpack-edk2-blobs.patch")
_DEVICES: tuple[str, ...] = ("PCIE_PORT", "VIRTIO_PCI", "VIRTIO_9P", "VIRTIO_SERIAL", "VNPU")
# vnpu-vm uses neither 9p nor any of these, but disk images expect them.
_DEVICES += ("VGA_PCI", "VIRTIO_BLK", "VIRTIO_NET", "VIRTIO_RNG", "VIRTIO_SCSI")
# Other places for the device: behind a switch, and behind a paravirtual IOMMU.
_DEVICES += ("XIO3130", "VIRTIO_IOMMU")
_OPTIONS = (
    "--without-default-features",
    "--without-default-devices",
    "--disable-debug-info",
    "--disable-download",
    "--disable-install-blobs",
    "--disable-qom-cast-debug",
    "--disable-werror",
    "--enable-attr",
    "--enable-kvm",
    "--enable-slirp",
    "--enable-tcg",
    "--enable-virtfs",
)
# The program must not name the cache, and GCC may pass over a precompiled header in silence.
_C_FLAGS = "-ffile-prefix-map={tree}/src/= -Wno-invalid-pch"
# A source that is compiled with -pthread, and one that is not.
_TYPICAL_SOURCES = ("util/qemu-option.c", "hw/pci/pci.c")


def _series_of(source: Path) -> str:
    return ".".join((source / "VERSION").read_text().strip().split(".")[:2])


def _own_source() -> Path | None:
    source = host.path_setting("QEMU_SRC")
    if source:
        if not ((source / "VERSION").is_file() and (source / "hw/Kconfig").is_file()):
            raise Error(f"QEMU_SRC={source} is not a QEMU source tree")
        known = sorted(folder.name for folder in _PATCHES.iterdir() if folder.is_dir())
        if (found := _series_of(source)) not in known:
            raise Error(
                f"QEMU_SRC={source} is QEMU {found}, but the device builds in"
                f" {' and '.join(known)}; for another one, see vnpu-vm --qemu"
            )
    return source


def _series() -> str:
    return _series_of(own) if (own := _own_source()) else SERIES


def _patches() -> list[Path]:
    found = [*_PATCHES.glob("*.patch"), *(_PATCHES / _series()).glob("*.patch")]
    return sorted(found, key=lambda patch: patch.name)


def apply_patch(patch: Path, tree: Path, fuzz: int = 0) -> None:
    # Unless forced, patch offers to take back a change that the tree already has.
    result = attempt(["patch", "-p1", "--force", f"--fuzz={fuzz}", "-i", patch], cwd=tree)
    if result.returncode:
        raise Error(
            f"{patch} does not apply to this QEMU; mend it, or remove it if QEMU has the change:\n"
            + (result.stdout + result.stderr).rstrip()
        )


def _fetch(folder: Path) -> None:
    own = _own_source()
    if own:

        def not_source(parent: str, _names: list[str]) -> list[str]:
            return [".git", "build", "roms"] if Path(parent) == own else []

        shutil.copytree(own, folder, symlinks=True, ignore=not_source, dirs_exist_ok=True)
    else:
        with archive.opened(f"the source of QEMU {SERIES}", _OTHERWISE) as debian:
            debian.unpack_source("qemu", folder)
        for name in _DEBIAN_PATCHES:
            apply_patch(folder / "debian/patches" / name, folder, fuzz=2)
    for patch in _patches():
        apply_patch(patch, folder)
    architecture = host.architecture()
    devices = "".join(f"CONFIG_{name}=y\n" for name in architecture.qemu_devices + _DEVICES)
    (folder / f"configs/devices/{architecture.qemu}-softmmu/vnpu.mak").write_text(devices)


def _tree_name() -> str:
    own = _own_source()
    origin = (own, (own / "VERSION").read_text()) if own else "debian"
    architecture = host.architecture()
    choices = (architecture.qemu, architecture.qemu_devices, architecture.qemu_options)
    changes = (_DEVICES, _OPTIONS, _C_FLAGS, [patch.read_bytes() for patch in _patches()])
    key = cache.digest(origin, host.debian_release(), choices, changes)
    return f"qemu-{_series()}-{key}"


def source() -> Path:
    """Returns the cached source tree."""
    if re.search(r"[\s:]", str(cache.root())):
        raise Error(f"QEMU cannot be built in {cache.root()}; set VNPU_CACHE to a plainer path")
    return cache.entry(f"{_tree_name()}/src", _fetch)


def _build_environment(tree: Path) -> dict[str, str]:
    environment = {"CCACHE_BASEDIR": str(tree)}
    release = host.debian_release()
    if release:
        package = "meson/bookworm-backports" if release == "bookworm" else "meson"
        meson = archive.unpacked(package, otherwise=_OTHERWISE)
        environment["PYTHONPATH"] = str(meson / "usr/lib/python3/dist-packages")
    return environment


def _shell_files() -> dict[str, bytes]:
    """Returns the contents of hw/vnpu by file name."""
    paths = [
        *(host.ROOT / "qemu-device/pci").iterdir(),
        host.ROOT / "qemu-device/core/vnpu_device.h",
    ]
    files = {
        path.name: path.read_bytes()
        for path in paths
        if path.is_file() and not path.name.startswith(".")
    }
    for name in ("injection.h", "registers.h", "types.h"):
        files[f"vnpu/hw/{name}"] = (host.ROOT / "include/vnpu/hw" / name).read_bytes()
    return dict(sorted(files.items()))


def _precompile_osdep(build: Path, environment: dict[str, str]) -> None:
    """Every source starts with this header, which is half of the work for most of them.

    GCC looks in the build folder first, and takes the version that fits its options, if any.
    """
    header = source() / "include/qemu/osdep.h"
    versions = build / "qemu/osdep.h.gch"
    versions.mkdir(parents=True)
    (build / "qemu/osdep.h").symlink_to(header)
    output(["ninja", "config-poison.h"], cwd=build, env=environment)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if entry["file"].removeprefix("../src/") in _TYPICAL_SOURCES:
            command = shlex.split(entry["command"].partition(" -MD ")[0])
            result = versions / Path(entry["file"]).stem
            output([*command, "-xc-header", header, "-o", result], cwd=build)


def _link(files: dict[str, bytes], destination: Path) -> None:
    architecture = host.architecture()
    tree = source().parent
    environment = _build_environment(tree)

    def configure(folder: Path) -> None:
        command = [
            "../src/configure",
            f"--python={sys.executable}",
            "--cc=ccache gcc" if shutil.which("ccache") else "--cc=gcc",
            f"--target-list={architecture.qemu}-softmmu",
            f"--with-devices-{architecture.qemu}=vnpu",
            *architecture.qemu_options,
            f"--extra-cflags={_C_FLAGS.format(tree=tree)}",
            *_OPTIONS,
        ]
        run_logged("configuring QEMU", command, folder, environment)
        _precompile_osdep(folder, environment)

    with cache.locked(tree):
        library = "libvnpu-device.so"
        for name, content in {
            **files,
            library: (host.BUILD / "lib" / library).read_bytes(),
        }.items():
            cache.update_file(tree / "src/hw/vnpu" / name, content)
        build = cache.entry(f"{tree.name}/build", configure)
        program = f"qemu-system-{architecture.qemu}"
        run_logged("building QEMU", ["ninja", f"-j{host.jobs()}", program], build, environment)
        shutil.copy(build / program, destination / "qemu")


def _roms() -> dict[str, Path]:
    """Finds the BIOS and the option ROMs, which Debian's source leaves out."""
    names = host.architecture().roms
    if not names or _own_source():
        roms = {name: source() / "pc-bios" / name for name in names}
        if all(path.exists() for path in roms.values()):
            return roms
    suite = "/bookworm-backports" if host.debian_release() == "bookworm" else ""
    packages = (f"seabios{suite}", f"qemu-system-data{suite}", "ipxe-qemu")
    files = archive.unpacked(*packages, otherwise=_OTHERWISE)
    found = (path for path in files.rglob("*") if path.name in names)
    roms = {path.name: path for path in found if not path.is_symlink()}
    if missing := sorted(set(names) - set(roms)):
        raise Error(f"{', '.join(packages)} have no {', '.join(missing)}; {_OTHERWISE}")
    return roms


def build(program: Path) -> None:
    """Brings this checkout's QEMU up to date. libvnpu-device.so must have been built."""
    files = _shell_files()
    name = f"{_tree_name()}/programs/{cache.digest(files)}"
    linked = cache.entry(name, lambda folder: _link(files, folder))
    cache.update_file(program, (linked / "qemu").read_bytes(), 0o755)
    # QEMU looks for them here by itself.
    for rom, path in _roms().items():
        cache.update_file(program.parent.parent / "share/qemu" / rom, path.read_bytes())
