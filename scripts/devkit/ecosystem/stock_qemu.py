# SPDX-License-Identifier: MIT
"""The ioctl suite and Fashion-MNIST on Debian's newest QEMU, with and without an IOMMU."""

import shlex

from devkit import host
from devkit.process import output
from devkit.setup import apt, backports, packages
from devkit.testing import reports, suite

_IOCTL_RUNS = ["guest:vnpu-ioctl-tests:full", "guest:vnpu-ioctl-tests:iommu"]


def run() -> reports.Summary:
    apt.install(packages.to_build())
    qemu = backports.stock_qemu()
    print(output([qemu, "--version"]).splitlines()[0], flush=True)
    summary = suite.make_runs_with(shlex.join(["--qemu", str(qemu)]), _IOCTL_RUNS)
    for skipped in reports.skipped_in(reports.path_of(_IOCTL_RUNS[0], host.BUILD)):
        print(f"skipped: {skipped}", flush=True)
    return summary + suite.make_pytest_run("tests/ecosystem/test_stock_qemu.py")
