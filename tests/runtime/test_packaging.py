# SPDX-License-Identifier: MIT
"""The installed libraries as another project meets them."""

import os
import subprocess

import pytest

from devkit.host import BUILD

PROGRAM = """
#include <stdio.h>
#include <vnpu/vnpu.h>
int main(void) {
    uint32_t count;
    puts(vnpu_status_name(vnpu_device_get_count(&count)));
    puts(vnpu_get_last_error());
}
"""


def run(*command, **environment):
    return subprocess.check_output(command, env=os.environ | environment, text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--component=libraries", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_pkg_config_builds_a_c_program_which_cannot_reach_sim(prefix, tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    library = next(prefix.rglob("libvnpu.so.1")).parent
    flags = run("pkg-config", "--cflags", "--libs", "vnpu", PKG_CONFIG_PATH=f"{library}/pkgconfig")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Werror"]
    run("cc", *strict, tmp_path / "main.c", *flags.split(), "-o", tmp_path / "main")
    printed = run(tmp_path / "main", LD_LIBRARY_PATH=str(library), VNPU_BACKEND="sim")
    assert printed.startswith("VNPU_ERROR_NO_DEVICE\nVNPU_BACKEND=sim works only in a build tree")


def test_find_package_builds_a_cpp_program(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text("#include <vnpu/vnpu.hpp>" + PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\nset(CMAKE_CXX_STANDARD 20)\n"
        "find_package(vnpu 0.1 REQUIRED)\nadd_executable(main main.cpp)\n"
        "target_link_libraries(main vnpu::vnpu)\n"
    )
    run("cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert "must be drm or sim" in run(tmp_path / "main", VNPU_BACKEND="other")


def test_no_program_loads_a_library_from_the_current_directory(tmp_path):
    for name in ("libstdc++.so.6", "libelf.so.1", "libxxhash.so.0"):
        (tmp_path / name).write_text("not a library")
    for program in ("vnpu-run", "vnpu-cc"):
        subprocess.run([BUILD / "bin" / program, "--version"], cwd=tmp_path, check=True)
