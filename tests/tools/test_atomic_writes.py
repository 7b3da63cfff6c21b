# SPDX-License-Identifier: MIT
"""A kill or a full disk leaves the old file or none."""

import resource
import shlex
import signal
import subprocess

import pytest

from devkit.host import BUILD
from guest import MODEL


def compile_model(output, **keywords):
    command = [BUILD / "bin/vnpu-compile", MODEL, "-o", output]
    return subprocess.run(command, capture_output=True, text=True, check=False, **keywords)


def die_in_mid_write():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))


@pytest.mark.parametrize("old", [{}, {"model.vnpu": b"old"}])
def test_a_kill_in_mid_write_leaves_the_folder_as_it_was(tmp_path, old):
    for name, contents in old.items():
        (tmp_path / name).write_bytes(contents)
    result = compile_model(tmp_path / "model.vnpu", preexec_fn=die_in_mid_write, env={})
    assert result.returncode == -signal.SIGXFSZ
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == old


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("vnpu-compile {model} -o /run/full/model.vnpu", "model.vnpu"),
        ("vnpu-run {model} --repeat 1 -o /run/full", "output_0.npy"),
        ("vnpu-cc /run/empty.cpp -o /run/full/empty.vnpubin", "empty.vnpubin"),
        ("vnpu-prof -o /run/full -- true", "summary.json"),
    ],
)
def test_a_full_disk_is_named_and_the_old_file_stays(guest, command, name):
    guest.run("mkdir -p /run/full; mount -t tmpfs -o size=4k tmpfs /run/full")
    guest.run(f"echo old >/run/full/{name}")
    guest.run("printf '#include <vnpu/kernel/kernel.h>\\nVNPU_KERNEL(empty) {}' >/run/empty.cpp")
    status, text = guest.attempt(command.format(model=shlex.quote(str(MODEL))))
    left = guest.run("ls -A /run/full; cat /run/full/*; umount /run/full")
    assert status == 1
    assert f"cannot write /run/full/{name}: No space left on device" in text
    assert left == f"{name}\nold\n"


def test_a_sample_whose_output_is_lost_fails(guest):
    status, text = guest.attempt(f"vnpu-fashion-mnist {shlex.quote(str(MODEL))} >/dev/full")
    assert status == 1
    assert "cannot write to the standard output" in text


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    (tmp_path / "link").symlink_to("private")
    assert compile_model(tmp_path / "link").returncode == 0
    (tmp_path / "private").chmod(0o600)
    assert compile_model(tmp_path / "link").returncode == 0
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_the_longest_name_can_be_written(tmp_path):
    assert compile_model(tmp_path / ("x" * 255)).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["x" * 255]


def test_a_file_system_without_nameless_files_gets_the_same_bytes(guest, folder, tmp_path):
    guest.run(f"mkdir shared && vnpu-compile {shlex.quote(str(MODEL))} -o shared/model.vnpu")
    assert compile_model(tmp_path / "model.vnpu").returncode == 0
    written = [path.read_bytes() for path in (folder / "shared").iterdir()]
    assert written == [(tmp_path / "model.vnpu").read_bytes()]
