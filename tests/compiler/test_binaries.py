# SPDX-License-Identifier: MIT
"""What the build's products must not hold, and the JIT's cache from one machine to the next."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from devkit.host import BUILD, ROOT

KERNEL = "#include <vnpu/kernel/kernel.h>\nVNPU_KERNEL(k, int* p) { *p = 1; }\n"


@pytest.mark.parametrize(
    "pattern",
    [
        "firmware/firmware.elf",
        "firmware/vnpu/vnpu.bin",
        "umd/**/*.vnpubin",
        "samples/**/*.vnpubin",
        "lib/libvnpu.so",
        "lib/libvnpu-ops.so",
        "bin/vnpu-cc",
        "bin/vnpu-objdump",
        "libexec/vnpu-compiler",
    ],
)
def test_no_build_path_ends_up_in_a_binary(pattern):
    files = list(BUILD.glob(pattern))
    assert files
    for path in files:
        contents = path.read_bytes()
        assert bytes(ROOT) + b"/" not in contents, path
        assert bytes(BUILD) not in contents, path


def test_only_the_helper_needs_llvm():
    def libraries(name):
        return subprocess.check_output(["ldd", BUILD / name], text=True)

    assert "libLLVM" in libraries("libexec/vnpu-compiler")
    for name in ("lib/libvnpu.so", "bin/vnpu-cc", "bin/vnpu-objdump"):
        assert "LLVM" not in libraries(name)


@pytest.fixture
def home():
    """Not under /tmp, which a guest can write anyway."""
    folder = Path(tempfile.mkdtemp(dir=BUILD))
    yield folder
    shutil.rmtree(folder)


def test_a_second_machine_compiles_nothing(tmp_path, home):
    (tmp_path / "k.cpp").write_text(KERNEL)
    subprocess.run([BUILD / "bin/vnpu-cc", "k.cpp", "--ir-only"], cwd=tmp_path, check=True)
    counter = tmp_path / "count-starts"
    counter.write_text(
        f'#!/bin/sh\necho >>"{tmp_path}/starts"\nexec "{BUILD}/libexec/vnpu-compiler" "$@"\n'
    )
    counter.chmod(0o755)
    environment = {name: value for name, value in os.environ.items() if "VNPU_JIT" not in name}
    environment |= {"XDG_CACHE_HOME": str(home), "VNPU_COMPILER_HELPER": str(counter)}
    machine = [ROOT / "scripts/vnpu-vm", "--timeout=900", "--cpus=1", "--devices=0", "--no-load"]

    for _ in range(2):
        listing = subprocess.check_output(
            [*machine, "--", "vnpu-objdump", "--gen=2", "k.vnpubin"],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            text=True,
        )
        assert "k(global int * p)" in listing
        assert (tmp_path / "starts").read_text() == "\n"
    assert len(list(home.glob("vnpu-jit/*.vnpubin"))) == 1
