# SPDX-License-Identifier: MIT
"""Builds the tree: CMake's part, the driver, and the virtual machine around them."""

from collections.abc import Sequence
from pathlib import Path

from devkit import cache, host, kmod
from devkit.process import output, run, say
from devkit.setup import apt, debug_kernel, kernel, onnxruntime_headers, packages, qemu
from devkit.vm import parts

# By the name of their folder in build/. The fuzzers share ASan's, so it has their counters.
SANITIZERS = {"asan": "address,undefined,fuzzer-no-link", "tsan": "thread"}
_MACHINE_TARGETS = ("vnpu_device", "vnpu_firmware", "vnpu-guest-agent")


def configure(folder: Path = host.BUILD, *, with_tests: bool = False, sanitize: str = "") -> None:
    apt.install(packages.to_build())
    with cache.locked(folder / "ninja"):
        _configure(folder, with_tests, sanitize)


def _configure(folder: Path, with_tests: bool, sanitize: str) -> None:
    settings = {"VNPU_SANITIZE": sanitize, "VNPU_COVERAGE": str(host.MEASURES_COVERAGE)}
    settings["ONNXRUNTIME_HEADERS"] = str(onnxruntime_headers.find() or "")
    if with_tests:
        settings["VNPU_BUILD_TESTS"] = "ON"
        if catch2 := packages.catch2_prefix():
            settings["CMAKE_PREFIX_PATH"] = str(catch2)

    cmake_cache = folder / "CMakeCache.txt"
    lines = cmake_cache.read_text().splitlines() if cmake_cache.exists() else []
    current = {line.partition(":")[0]: line.partition("=")[2] for line in lines}
    if current.get("CMAKE_HOME_DIRECTORY", str(host.ROOT)) != str(host.ROOT):
        # Ninja would go on building the sources in the old place.
        say("the checkout has been moved or copied")
        (folder / "build.ninja").unlink(missing_ok=True)
    # Only a configuration that succeeded leaves a build.ninja. From then on Ninja reruns CMake.
    if (folder / "build.ninja").exists():
        if all(current.get(name) == value for name, value in settings.items()):
            return
    else:
        cmake_cache.unlink(missing_ok=True)
        settings.setdefault("VNPU_BUILD_TESTS", "OFF")
        settings["CMAKE_C_COMPILER"] = host.llvm("clang")
        settings["CMAKE_CXX_COMPILER"] = host.llvm("clang++")
        settings["CMAKE_EXE_LINKER_FLAGS"] = f"-fuse-ld={host.llvm('lld')}"
    say(f"configuring {folder.relative_to(host.ROOT)}")
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    output(["cmake", "-S", host.ROOT, "-B", folder, "-G", "Ninja", *definitions])


def targets(names: Sequence[str], folder: Path = host.BUILD) -> None:
    with cache.locked(folder / "ninja"):
        run(
            ["ninja", "-C", folder.relative_to(host.ROOT), f"-j{host.jobs()}", *names],
            cwd=host.ROOT,
        )


def driver(*, debug: bool = False) -> None:
    """Builds the module for the guest's kernel, and records both for vnpu-vm."""
    apt.install(packages.to_build())
    guest = debug_kernel.build() if debug else kernel.chosen()
    counters = ["GCOV_PROFILE=y"] if debug and host.MEASURES_COVERAGE else []
    parts.Parts(
        kernel=guest.image,
        kernel_release=kernel.release_of(guest.headers),
        kernel_symbols=guest.headers / "vmlinux",
        kernel_modules=guest.modules,
        driver=kmod.build(
            guest.headers, host.BUILD / ("kmod-debug" if debug else "kmod"), *counters
        ),
        busybox=packages.busybox(),
    ).save(debug_kernel=debug)


def driver_for_other_kernels() -> None:
    """Shows that the module builds with the oldest and the newest headers that Debian offers."""
    apt.install(packages.to_build())
    for age, headers in kernel.oldest_and_newest_headers().items():
        say(f"building the driver for Linux {kernel.release_of(headers)}")
        kmod.build(headers, host.BUILD / f"kmod-{age}", "KCFLAGS=-Werror")


def machine() -> None:
    """Builds what vnpu-vm needs, and no more."""
    configure()
    targets(_MACHINE_TARGETS)
    qemu.build(parts.QEMU)
    driver()


def everything() -> None:
    """Builds all but the tests."""
    machine()
    targets(["all"])
