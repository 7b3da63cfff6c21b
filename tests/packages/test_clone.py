# SPDX-License-Identifier: MIT
"""A clone, on a Debian 13 that has nothing but git, make and sudo, for a user who is not root."""

import subprocess

import pytest

from devkit import host
from roots import Root


@pytest.fixture(scope="module")
def trixie(tmp_path_factory):
    root = Root.create("trixie", tmp_path_factory.mktemp("trixie") / "root")
    root.install("git make sudo")
    root.write("etc/sudoers.d/user", "user ALL=(ALL) NOPASSWD: ALL\n")
    origin = root.path / "srv/vnpu.git"
    subprocess.run(["git", "clone", "--bare", "--no-local", host.ROOT, origin], check=True)
    root.run("useradd --create-home user; chown -R user /srv/vnpu.git")
    root.run("git clone file:///srv/vnpu.git", "user")
    return root


def test_make_run_sets_up_and_classifies(trixie):
    assert "accuracy: 92.40%" in trixie.run(f"make -C vnpu run JOBS={host.jobs()}", "user")


def test_sudo_make_install_builds_as_the_user_and_outlives_the_checkout(trixie):
    trixie.run("sudo make -C vnpu install", "user")
    assert trixie.run("find /home/user -user root; find /root -name vnpu") == ""
    trixie.run("rm -rf vnpu .cache", "user")
    model = "/usr/local/share/vnpu/models/fashion-mnist.onnx"
    printed = trixie.run(f"vnpu-vm --timeout 1200 -- vnpu-fashion-mnist {model}", "user")
    assert "accuracy: 92.40%" in printed
