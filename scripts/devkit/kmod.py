# SPDX-License-Identifier: MIT
"""Builds the driver without writing to kmod/."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, attempt, run


def _link_all(wanted: dict[Path, Path], mirror: Path) -> None:
    for link in [*mirror.parent.iterdir(), *mirror.iterdir()]:
        if link.is_symlink() and link.readlink() != wanted.get(link):
            link.unlink()
    for link, target in wanted.items():
        if not link.is_symlink():
            link.symlink_to(target)


@contextmanager
def _kbuild(headers: Path, folder: Path) -> Iterator[tuple[list[str], Path]]:
    """Yields a make command, and the folder of links to kmod/ in which it builds.

    Kbuild 6.12 can only write beside the sources.
    """
    if not re.fullmatch(r"[\w/.+-]+", str(folder), re.ASCII):
        # Kbuild takes no space, comma or colon in a path.
        folder = cache.root() / "kmod" / cache.digest(folder)
    with cache.locked(folder):
        mirror = folder / "src"
        # Time stamps cannot tell Kbuild that its objects came from other headers.
        built_with = mirror / ".headers"
        if mirror.exists() and not (built_with.exists() and built_with.read_text() == str(headers)):
            shutil.rmtree(mirror)
        cache.update_file(built_with, bytes(headers))
        links = {mirror / path.name: path for path in (host.ROOT / "kmod").iterdir()}
        _link_all({**links, folder / "include": host.ROOT / "include"}, mirror)
        make = ["make", "-s", f"-j{host.jobs()}", "-C", str(headers), f"M={mirror}"]
        make.append(f"KCPPFLAGS=-fmacro-prefix-map={folder}/=")
        # BTF takes pahole and the kernel's vmlinux, and nothing here reads it.
        yield [*make, "CONFIG_DEBUG_INFO_BTF_MODULES="], mirror


def build(headers: Path, folder: Path, *settings: str) -> Path:
    """Builds folder/vnpu.ko, which loads sooner for leaving its debug information in src/."""
    module = folder / "vnpu.ko"
    with _kbuild(headers, folder) as (make, mirror):
        run([*make, *settings, "modules"])
        stripped = mirror / "stripped.tmp"
        run(["objcopy", "--strip-debug", mirror / module.name, stripped])
        cache.update_file(module, stripped.read_bytes())
    return module


def _strictly(headers: Path, *settings: str) -> subprocess.CompletedProcess[str]:
    """Builds with all warnings as errors, in a folder that the checks of these headers share."""
    with _kbuild(headers, host.BUILD / "lint" / f"kmod-{cache.digest(headers)}") as (make, _):
        return attempt([*make, "W=1", "KCFLAGS=-Werror -g0", *settings, "modules"])


def require_clean_build(headers: Path) -> None:
    if (result := _strictly(headers)).returncode:
        raise Error(f"the driver does not build with {headers}\n{result.stdout}{result.stderr}")


def analyse(headers: Path) -> str:
    """Returns what sparse and the compiler's extra warnings find in the driver."""
    result = _strictly(headers, "C=2")
    lines = (result.stdout + result.stderr).splitlines()
    # What sparse finds in the kernel's own headers is not ours to mend.
    ours = [line for line in lines if re.match(r"\S*vnpu[^/:]*:\d+.*(warning|error)", line)]
    return "\n".join(lines if result.returncode else ours)
