# SPDX-License-Identifier: MIT
"""Builds the Debian packages, for the release that this system runs."""

import email.utils
import os
import shutil
import tempfile
import time
from pathlib import Path

from devkit import host, install
from devkit.process import Error, output, say
from devkit.setup import apt, backports, packages

FOLDER = host.BUILD / "deb"


def _changelog(release: str, maintainer: str) -> str:
    date = email.utils.formatdate(float(os.environ.get("SOURCE_DATE_EPOCH") or time.time()))
    return (
        f"vnpu ({host.version()}) {release}; urgency=medium\n\n"
        f"  * Built by `make deb`.\n\n -- {maintainer}  {date}\n"
    )


def _write_debian_folder(folder: Path, release: str) -> None:
    shutil.copytree(host.ROOT / "scripts/packaging/debian", folder)
    maintainer = (folder / "control").read_text().partition("Maintainer: ")[2].splitlines()[0]
    (folder / "changelog").write_text(_changelog(release, maintainer))
    licence = (host.ROOT / "LICENSE").read_text()
    terms = licence[licence.index("Permission is") :].splitlines()
    notice = folder / "copyright"
    notice.write_text(notice.read_text().replace("@MIT@", "\n".join(f" {t or '.'}" for t in terms)))


def build() -> None:
    release = host.debian_release()
    if not release:
        raise Error("packages can be built on Debian 12 and 13 only; use `make install`")
    apt.install(packages.to_build() + packages.to_package())
    if not backports.libvfio_user():
        raise Error("the package vnpu-host holds the vfio-user server; pass LIBVFIO_USER_SRC=")
    # Debian's tools do not take every path that a checkout may have.
    with tempfile.TemporaryDirectory(prefix="vnpu-deb-") as scratch:
        source = Path(scratch, "vnpu")
        triplet = output(["dpkg-architecture", "--query", "DEB_HOST_MULTIARCH"]).strip()
        install.stage(source / "usr", f"lib/{triplet}")
        _write_debian_folder(source / "debian", release)
        settings = {
            "VNPU_CLANG_HEADERS": f"libclang-common-{packages.DEVICE_LLVM}-dev",
            "VNPU_DISASSEMBLER": f"llvm-{packages.DEVICE_LLVM}",
            # Another Python on the user's PATH must not decide what the packages depend on.
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        }
        say("building the packages")
        output(["dpkg-buildpackage", "--build=binary", "--no-sign"], cwd=source, env=settings)
        draft = FOLDER.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        for package in Path(scratch).glob("*.deb"):
            shutil.move(package, draft)
    shutil.rmtree(FOLDER, ignore_errors=True)
    draft.rename(FOLDER)
    for package in sorted(FOLDER.iterdir()):
        say(f"built {package.relative_to(host.ROOT)}")
