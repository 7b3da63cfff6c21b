# SPDX-License-Identifier: MIT
"""What each job needs from Debian and from PyPI."""

import shutil
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, output, run_logged
from devkit.setup import archive

# Compiles the firmware and tile kernels on every release, as scripts/cmake/kernels.cmake says.
DEVICE_LLVM = 19


def to_build() -> list[str]:
    toolchain = ["build-essential", "cmake", "ninja-build", "pkgconf"]
    libraries = [
        "libcli11-dev",
        "libdrm-dev",
        "libdw-dev",
        "libelf-dev",
        "libexif-dev",
        "libfmt-dev",
        "libicu-dev",
        "libjson-c-dev",
        "libonnx-dev",
        "libprotobuf-dev",
        "libstb-dev",
        "libxxhash-dev",
        "nlohmann-json3-dev",
        "protobuf-compiler",
        "zlib1g-dev",
    ]
    for_qemu = [
        "bzip2",
        "libattr1-dev",
        "libglib2.0-dev",
        "libslirp-dev",
        "patch",
        "python3-distlib",
        "python3-venv",
    ]
    device_llvm = ("clang-{}", "libclang-{}-dev", "libclang-cpp{}-dev", "liblld-{}-dev", "lld-{}")
    for_device_code = [name.format(DEVICE_LLVM) for name in (*device_llvm, "llvm-{}-dev")]
    for_guest = ["kmod", "xz-utils"]
    return [
        *toolchain,
        host.llvm("clang"),
        host.llvm("lld"),
        host.llvm("llvm"),
        *for_device_code,
        *libraries,
        *for_qemu,
        *host.architecture().qemu_packages,
        *for_guest,
    ]


def for_frontends() -> list[str]:
    return ["pybind11-dev", "python3-dev"]


def to_run() -> list[str]:
    return ["dataset-fashion-mnist"]


def to_test() -> list[str]:
    # Debian 12's clang-15 comes with the sanitizers' libraries.
    sanitizers = [f"{host.llvm('libclang-rt')}-dev"] if host.debian_release() == "trixie" else []
    return [
        *to_run(),
        "bash-completion",
        "gdb-multiarch",
        "libonnx-testdata",
        "patchelf",
        "qemu-user",
        *sanitizers,
    ]


def clang_tidy() -> str:
    """Older versions spend half of their time on system headers."""
    return "clang-tidy-22" if host.debian_release() else "clang-tidy"


def to_lint() -> list[str]:
    llvm = [host.llvm("clang-format"), host.llvm("clang-tools"), clang_tidy()]
    return [*llvm, "perl", "shellcheck", "sparse"]


def to_package() -> list[str]:
    return ["debhelper", "dh-dkms", "dh-python"]


def to_try_packages() -> list[str]:
    return ["debootstrap", "e2fsprogs", "fdisk", "git"]


def to_build_kernel() -> list[str]:
    return ["bc", "bison", "flex", "libssl-dev", "lz4"]


def to_build_igt() -> list[str]:
    libraries = ("cairo2", "kmod", "pciaccess", "pixman-1", "proc2", "udev")
    return ["bison", "flex", "meson", *(f"lib{name}-dev" for name in libraries)]


def for_continuous_integration() -> list[str]:
    return to_build() + for_frontends() + to_test() + to_lint() + to_build_kernel()


def catch2_prefix() -> Path | None:
    """Returns where Catch2 3 is, or None if the system is expected to have it."""
    release = host.debian_release()
    if not release:
        return None
    package = "libcatch2-dev/bookworm-backports" if release == "bookworm" else "libcatch2-dev"
    return archive.unpacked(package, otherwise="install Catch2 3") / "usr"


def busybox() -> Path:
    """Returns a statically linked busybox."""
    otherwise = "install a statically linked busybox"
    if host.debian_release():
        # Installing it would remove the busybox package that many systems boot with.
        return next(archive.unpacked("busybox-static", otherwise=otherwise).glob("**/bin/busybox"))
    found = shutil.which("busybox")
    if not found:
        raise Error(f"the guest boots with busybox; {otherwise}")
    return Path(found)


def python_environment(name: str) -> Path:
    """Returns the bin folder of an environment with scripts/requirements/<name>.txt."""
    requirements = host.ROOT / "scripts/requirements" / f"{name}.txt"
    # Not the caller's interpreter, or each caller would get an environment of its own.
    python = "/usr/bin/python3"

    def fill(folder: Path) -> None:
        run_logged(f"making the {name} environment", [python, "-m", "venv", "."], folder)
        pip = [str(folder / "bin/pip"), "install", "-r", str(requirements)]
        run_logged(f"installing scripts/requirements/{name}.txt", pip, folder)

    version = output([python, "-c", "import sys; print(sys.version)"]).strip()
    key = cache.digest(requirements.read_bytes(), python, version)
    return cache.entry(f"python-{name}-{key}", fill) / "bin"
