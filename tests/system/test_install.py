# SPDX-License-Identifier: MIT
"""`make install`, and the tree that it makes. tests/packages has the trials on fresh systems."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from devkit import cache
from devkit.host import BUILD, MEASURES_COVERAGE, ROOT


def attempt(*command, **keywords):
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **keywords
    )


def run(*command, **keywords):
    result = attempt(*command, **keywords)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("make", "-C", ROOT, "install", "PREFIX=/opt/vnpu", f"DESTDIR={folder}")
    return (folder / "opt/vnpu").rename(folder / "moved here")


def test_nothing_leads_out_of_the_tree(prefix):
    for name in files_in(prefix):
        assert (prefix / name).resolve(strict=True).is_relative_to(prefix)
    private = next(prefix.rglob("vm.json")).parent
    record = json.loads((private / "vm.json").read_text())
    assert not any(value.startswith("/") for value in record.values())
    programs = [path.resolve() for path in (prefix / "bin").iterdir()]
    libraries = attempt("ldd", *programs, *prefix.rglob("*.so*")).stdout
    assert f"{private}/libexec/../lib/libvnpu-device.so" in libraries
    assert "not found" not in libraries
    assert str(BUILD) not in libraries
    assert not list(prefix.rglob("*vnpu-sim*"))


def test_no_binary_names_the_folders_in_which_it_was_built(prefix):
    contents = {name: (prefix / name).read_bytes() for name in files_in(prefix)}
    binaries = {name: data for name, data in contents.items() if b"\0" in data}
    assert Path("bin/vnpu-run") in binaries
    # Counters are filed under their sources' whole names.
    for folder in [cache.root()] if MEASURES_COVERAGE else [cache.root(), ROOT, BUILD]:
        assert [name for name, data in binaries.items() if bytes(folder) + b"/" in data] == []


def test_a_project_outside_the_tree_builds_a_kernel_and_runs_it(prefix, tmp_path):
    project = prefix / "share/vnpu/samples/standalone"
    run("cmake", "-GNinja", "-S", project, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    model = shlex.quote(str(prefix / "share/vnpu/models/fashion-mnist.onnx"))
    script = "rmmod vnpu; modprobe vnpu; "
    script += f"./scale; vnpu-run {model} --repeat 1; command -v vnpu-run"
    unused = tmp_path / "cache"
    printed = run(
        *(prefix / "bin/vnpu-vm", "--timeout=600", "--", "sh", "-ec", script),
        cwd=tmp_path,
        env=os.environ | {"VNPU_CACHE": str(unused)},
    )
    assert printed.startswith("3 * (1 + ... + 100) = 15150\n")
    assert printed.endswith(f"{prefix}/bin/vnpu-run\n")
    assert not unused.exists()


@pytest.mark.parametrize("libdir", ["lib/x86_64-linux-gnu", "{prefix}/lib64"])
def test_cmake_installs_into_the_folders_that_it_is_given(prefix, tmp_path, libdir):
    tree, root = tmp_path / "build", tmp_path / "root"
    libdir = libdir.format(prefix=root)
    folders = {"PREFIX": root, "LIBDIR": libdir, "BINDIR": "programs", "DATADIR": "data"}
    folders["INCLUDEDIR"] = "headers"
    settings = [f"-DCMAKE_INSTALL_{name}={folder}" for name, folder in folders.items()]
    run("cmake", "--preset=release", "-B", tree, *settings, cwd=ROOT)
    # The binaries do not depend on those folders, so the ones at hand stand in for a second build.
    for name in ("bin", "firmware", "lib", "libexec"):
        shutil.rmtree(tree / name, ignore_errors=True)
        (tree / name).symlink_to(BUILD / name)
    shutil.copytree(BUILD / "machine", tree / "machine")
    run("cmake", "--install", tree)

    programs, libraries = root / "programs", root / libdir
    found = run("ldd", programs / "vnpu-run", *root.glob("lib/python3/*/vnpu/_native*.so"))
    loaded = re.findall(r"libvnpu\S* => (\S+)", found)
    assert {Path(path).resolve().parent for path in loaded} == {libraries}
    flags = run("pkg-config", "--cflags", "--libs", libraries / "pkgconfig/vnpu.pc").split()
    assert {Path(flag[2:]).resolve() for flag in flags[:2]} == {root / "headers", libraries}
    assert (root / "data/bash-completion/completions/vnpu-run").is_file()
    run(programs / "vnpu-cc", root / "data/vnpu/samples/standalone/kernels.cpp", "-o", tree / "k")
    if libdir.endswith("-gnu"):
        printed = run(programs / "vnpu-vm", "--timeout=600", "--", "vnpu-vector-add")
        assert "10000 of 10000 sums are right" in printed


def test_the_debug_kernel_asks_for_a_checkout(prefix):
    result = attempt(prefix / "bin/vnpu-vm", "--debug-kernel", "--", "true")
    assert result.returncode == 125
    assert "checkout" in result.stderr


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("vnpu-run --rep", ["--repeat"]),
        ("vnpu-vm --dev", ["--device-opts", "--devices"]),
        ("vnpu-vm --iommu -- vnpu-run --rep", ["--repeat"]),
    ],
)
def test_bash_completes_options(prefix, line, offered):
    script = """
        . /usr/share/bash-completion/bash_completion
        . "$0/share/bash-completion/completions/$1"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*" COMP_POINT=${#COMP_LINE}
        _vnpu_complete "$1" "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[@]}"
    """
    paths = {"PATH": f"{prefix}/bin:{os.defpath}", "XDG_DATA_DIRS": f"{prefix}/share"}
    assert run("bash", "-c", script, prefix, *line.split(), env=paths).split() == offered


def test_installing_again_drops_old_files_and_uninstalling_leaves_those_of_others(tmp_path):
    for name in ("bin/other", "bin/vnpu-old", "lib/vnpu/manifest"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("bin/vnpu-old\n")
    run("make", "-C", ROOT, "install", f"PREFIX={tmp_path}")
    assert not (tmp_path / "bin/vnpu-old").exists()
    assert run(tmp_path / "bin/vnpu-vm", "--version", env={}).startswith("vnpu-vm 0.")
    run("make", "-C", ROOT, "uninstall", f"PREFIX={tmp_path}")
    assert list(map(str, files_in(tmp_path))) == ["bin/other"]


@pytest.mark.parametrize(
    ("target", "name", "cause"),
    [
        ("install", "file/below", "is not a folder"),
        ("install", "a:b", "has a colon"),
        ("uninstall", "empty", "has put nothing"),
    ],
)
def test_an_unfit_prefix_is_refused_with_the_cause(tmp_path, target, name, cause):
    (tmp_path / "file").touch()
    result = attempt("make", "-C", ROOT, target, f"PREFIX={tmp_path / name}")
    assert result.returncode != 0
    assert cause in result.stderr
