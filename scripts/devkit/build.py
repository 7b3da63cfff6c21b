# SPDX-License-Identifier: MIT
"""Builds the tree: CMake's part, the driver, and the virtual machine around them."""

import os
from collections.abc import Sequence
from pathlib import Path

from devkit import cache, host, kmod
from devkit.process import Error, output, run, say
from devkit.setup import (
    apt,
    backports,
    build_tree,
    debug_kernel,
    kernel,
    onnxruntime_headers,
    packages,
    qemu,
)
from devkit.vm import parts, stock
from devkit.vm.options import LATEST, Options

MAIN_PRESET = "coverage" if host.MEASURES_COVERAGE else "dev"
_PRESETS = host.ROOT / "CMakePresets.json"
_MACHINE_TARGETS = ("vnpu_device", "vnpu_firmware", "vnpu-guest-agent")
# A new tree starts small, and grows when a command needs more.
_LEAST = {"VNPU_BUILD_TESTS": "OFF", "VNPU_FRONTENDS": "onnx"}


def folder_of(preset: str) -> Path:
    return host.BUILD if preset == MAIN_PRESET else host.ROOT / "build" / preset


def configure(
    preset: str = MAIN_PRESET,
    *,
    with_tests: bool = False,
    with_frontends: bool = False,
    with_server: bool = False,
    libdir: str | None = None,
) -> None:
    """Configures a tree from its preset, unless that has been done."""
    if host.CHOSEN_BUILD:
        return
    wanted = packages.to_build()
    settings = {"CMAKE_INSTALL_LIBDIR": libdir} if libdir else {}
    if preset != MAIN_PRESET:
        settings["VNPU_PREBUILT_COMPILER"] = str(host.BUILD / "libexec/vnpu-compiler")
    if with_tests:
        settings["VNPU_BUILD_TESTS"] = "ON"
    if preset == MAIN_PRESET and (with_tests or with_frontends):
        wanted += packages.for_frontends()
        settings["VNPU_FRONTENDS"] = "all"
        settings["ONNXRUNTIME_HEADERS"] = str(onnxruntime_headers.find() or "")
    apt.install(wanted)
    if with_server or with_tests or with_frontends:
        settings["LIBVFIO_USER_SOURCE"] = str(backports.libvfio_user() or "")
    with cache.locked(folder_of(preset) / "ninja"):
        _configure(preset, settings)


def _configure(preset: str, settings: dict[str, str]) -> None:
    folder = folder_of(preset)
    cmake_cache = folder / "CMakeCache.txt"
    lines = cmake_cache.read_text().splitlines() if cmake_cache.exists() else []
    current = {line.partition(":")[0]: line.partition("=")[2] for line in lines}
    if current.get("CMAKE_HOME_DIRECTORY", str(host.ROOT)) != str(host.ROOT):
        # Ninja would go on building the sources in the old place.
        say("the checkout has been moved or copied")
        (folder / "build.ninja").unlink(missing_ok=True)
    # Ninja reruns CMake when a list file changes, but does not know of the presets.
    settings = settings | {"VNPU_PRESETS_DIGEST": cache.digest(_PRESETS.read_bytes())}
    # Only a configuration that succeeded leaves a build.ninja.
    if not (folder / "build.ninja").exists():
        cmake_cache.unlink(missing_ok=True)
        current = {}
    elif settings.items() <= current.items():
        return
    settings = {name: current.get(name, least) for name, least in _LEAST.items()} | settings
    say(f"configuring {folder.relative_to(host.ROOT)}")
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    try:
        output(["cmake", "--preset", preset, *definitions], cwd=host.ROOT)
    except Error:
        # The cache has taken the settings, so the old build.ninja would pass for theirs.
        (folder / "build.ninja").unlink(missing_ok=True)
        raise


def targets(names: Sequence[str], preset: str = MAIN_PRESET) -> None:
    if preset != MAIN_PRESET and list(names) != ["build.ninja"]:
        # The other trees borrow it.
        configure()
        targets(["vnpu-compiler"])
    folder = folder_of(preset)
    # Without CMake in between, Ninja ends when we do.
    command = ["ninja", "-C", os.path.relpath(folder, host.ROOT), f"-j{host.jobs()}"]
    if not (folder / "build.ninja").exists():
        command = ["cmake", "--build", str(folder), f"-j{host.jobs()}", "--target"]
    with cache.locked(folder / "ninja"):
        run([*command, *names], cwd=host.ROOT)


def _parts(guest: kernel.Kernel, folder: Path) -> parts.Parts:
    return parts.Parts(
        kernel=guest.image,
        kernel_release=kernel.release_of(guest.headers),
        kernel_symbols=guest.headers / "vmlinux",
        kernel_modules=guest.modules,
        driver=folder / "vnpu.ko",
        busybox=packages.busybox(),
    )


def driver() -> None:
    """Builds the module for the usual kernel, and records both for vnpu-vm."""
    guest = kernel.chosen()
    kmod.build(guest.headers, host.BUILD / "kmod")
    _parts(guest, host.BUILD / "kmod").save()


def _kernel_for(options: Options, *, for_our_driver: bool) -> tuple[kernel.Kernel, str]:
    """Returns the kernel that options of vnpu-vm choose, and a suffix for its modules' folders."""
    if options.debug_kernel:
        return debug_kernel.build(for_gdb=options.gdb), "-debug"
    if options.kernel == LATEST:
        return backports.latest_kernel(), "-latest"
    if options.kernel:
        guest = build_tree.inspect(Path(options.kernel), for_our_driver=for_our_driver)
        return guest, f"-{cache.digest(options.kernel)}"
    return kernel.chosen(), ""


def driver_for(options: Options) -> parts.Parts:
    if not (options.debug_kernel or options.kernel):
        driver()
        return parts.Parts.load()
    guest, suffix = _kernel_for(options, for_our_driver=not options.module)
    folder = host.BUILD / f"kmod{suffix}"
    if not options.module:
        counts = options.debug_kernel and host.MEASURES_COVERAGE
        kmod.build(guest.headers, folder, *(["GCOV_PROFILE=y"] if counts else []))
    return _parts(guest, folder)


def modules_for(options: Options, source: Path) -> None:
    """Builds somebody else's modules."""
    source = source.expanduser().resolve()
    if not any((source / name).is_file() for name in ("Kbuild", "Makefile")):
        raise Error(f"M={source} is not a folder with a Kbuild or a Makefile")
    if host.BUILD.is_relative_to(source):
        raise Error(f"M={source} holds vnpu's own build; name the folder of your module")
    guest, suffix = _kernel_for(options, for_our_driver=False)
    folder = host.BUILD / "modules" / f"{source.name}{suffix}"
    kmod.build(guest.headers, folder, source=source)
    say(f"the modules are in {os.path.relpath(folder)}")


def vfio_user_server() -> None:
    if not backports.libvfio_user():
        raise Error("the vfio-user server needs libvfio-user; pass LIBVFIO_USER_SRC=<its source>")
    configure(with_server=True)
    targets([parts.VFIO_USER_SERVER.name])


def machine_for(options: Options) -> parts.Parts:
    """Builds what these options of vnpu-vm need beyond the usual machine."""
    if options.qemu and not parts.VFIO_USER_SERVER.exists():
        vfio_user_server()
    return driver_for(options) if options.debug_kernel or options.kernel else parts.Parts.load()


def driver_for_other_kernels() -> None:
    """Shows that the module builds with the oldest and the newest 6.12 that Debian offers."""
    apt.install(packages.to_build())
    for headers in kernel.oldest_and_newest_headers():
        say(f"building the driver for Linux {kernel.release_of(headers)}")
        kmod.require_clean_build(headers)


def machine_parts() -> None:
    """Builds the parts of the virtual machine that have build systems of their own."""
    qemu.build(parts.QEMU)
    driver()


def machine() -> None:
    """Builds what vnpu-vm needs, and no more."""
    configure()
    targets(_MACHINE_TARGETS)
    machine_parts()


def programs() -> None:
    """Builds a machine and all of bin/, but no front end that those do not use."""
    if not host.path_setting("QEMU_SRC") and stock.of_host() and backports.libvfio_user():
        say(f"using {stock.of_host()}, so QEMU need not be built")
        vfio_user_server()
        targets(_MACHINE_TARGETS)
        driver()
    else:
        machine()
    targets(["vnpu_programs"])


def everything() -> None:
    """Builds all but the tests."""
    configure(with_frontends=True)
    machine()
    targets(["all"])
