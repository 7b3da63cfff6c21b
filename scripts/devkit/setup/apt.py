# SPDX-License-Identifier: MIT
"""Installs Debian packages on the system."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, attempt, run, say

RETRY = ("-o", "Acquire::Retries=3")


def _missing(packages: Iterable[str]) -> list[str]:
    wanted = sorted(set(packages))
    states = attempt(["dpkg-query", "-Wf", "${Package} ${db:Status-Status}\n", *wanted])
    lines = states.stdout.splitlines()
    return [package for package in wanted if f"{package} installed" not in lines]


def install(packages: Iterable[str]) -> None:
    """Installs those that are missing. On other systems that is left to the user."""
    missing = _missing(packages) if host.debian_release() else []
    if not missing:
        return
    names = " ".join(missing)
    as_root = ["env", "DEBIAN_FRONTEND=noninteractive"]
    if os.geteuid() != 0:
        if not shutil.which("sudo"):
            raise Error(f"there is no sudo; as root, run: apt-get install {names}")
        as_root.insert(0, "sudo")
    say(f"installing Debian packages: {names}")
    apt_get = [*as_root, "apt-get", "-y", "-q", *RETRY, "-o", "DPkg::Lock::Timeout=600"]
    with cache.locked(cache.root() / "install"):
        if any(Path("/var/lib/dpkg/updates").iterdir()):
            # An interrupted installation makes apt refuse all others.
            run([*as_root, "dpkg", "--configure", "--pending"])
        try:
            run([*apt_get, "update"])
        except Error:
            say("some package lists could not be updated; trying with those at hand")
        run([*apt_get, "install", "--no-install-recommends", *missing])
