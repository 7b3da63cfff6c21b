# SPDX-License-Identifier: MIT
"""What the build lets a front end include, shown on a small tree with the real CMake function."""

import subprocess
import sys

import pytest

from devkit.host import ROOT

PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(small CXX)
set(VNPU_SCRIPT_PYTHON "{sys.executable}")
add_library(vnpu_headers INTERFACE)
target_include_directories(vnpu_headers INTERFACE include)
add_library(umd INTERFACE)
target_include_directories(umd INTERFACE umd ${{PROJECT_BINARY_DIR}}/umd)
file(WRITE ${{PROJECT_BINARY_DIR}}/umd/graph/generated.h "")
include("{ROOT}/scripts/cmake/frontends.cmake")
add_subdirectory(umd/frontends/ours)
"""
FILES = {
    "CMakeLists.txt": PROJECT,
    "include/vnpu/public.h": "",
    "umd/graph/private.h": "",
    "umd/frontends/ours-too/theirs.h": "",
    "umd/frontends/ours/CMakeLists.txt": "vnpu_add_frontend(a OBJECT SOURCES a.cpp LIBRARIES umd)",
    "umd/frontends/ours/a.cpp": "",
    "umd/frontends/ours/own.h": "",
    "umd/frontends/ours/indirect.h": '#include "../../graph/private.h"\n',
}


@pytest.fixture(scope="module", params=["Ninja", "Unix Makefiles"])
def compile_source(tmp_path_factory, request):
    tree = tmp_path_factory.mktemp("frontends") / "a tree"
    for name, text in FILES.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    (tree / "umd/frontends/ours/link.h").symlink_to("../../graph/private.h")
    subprocess.run(["cmake", "-G", request.param, "-S", tree, "-B", tree / "build"], check=True)

    def build(text=None):
        if text:
            (tree / "umd/frontends/ours/a.cpp").write_text(text + "\n")
        return subprocess.run(
            ["cmake", "--build", tree / "build"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return build


def test_a_front_end_includes_public_headers_its_own_and_the_systems(compile_source):
    result = compile_source('#include <stdio.h>\n#include <vnpu/public.h>\n#include "own.h"')
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ('#include "../../graph/private.h"', "umd/graph/private.h"),
        ('#include "graph/private.h"', "umd/graph/private.h"),
        ("#include <vnpu/../../umd/graph/private.h>", "umd/graph/private.h"),
        ('#define NAME "../../graph/private.h"\n#include NAME', "umd/graph/private.h"),
        ('#include "indirect.h"', "umd/graph/private.h"),
        ('#include "link.h"', "umd/graph/private.h"),
        ('#include "graph/generated.h"', "umd/graph/generated.h"),
        ('#include "../ours-too/theirs.h"', "umd/frontends/ours-too/theirs.h"),
    ],
)
def test_a_private_header_is_refused_by_any_path_and_at_every_build(compile_source, source, named):
    for result in (compile_source(source), compile_source()):
        assert result.returncode != 0
        assert f"a.cpp: error: includes {named}, which is private" in result.stdout
