# SPDX-License-Identifier: MIT
"""Builds kernel modules without writing beside their source."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, attempt, run
from devkit.setup import kernel

_DRIVER = host.ROOT / "kmod"
# What a build beside the source may have left there.
_PRODUCT = re.compile(r"\..*|.*\.(k?o|mod|mod\.c)|Module\.symvers|modules\.order|vnpu_probes\.h")


def _link_all(wanted: dict[Path, Path], mirror: Path) -> None:
    """Files are linked one by one, or Kbuild would write through the link to a folder."""
    for link in [*mirror.parent.iterdir(), *mirror.rglob("*")]:
        if link.is_symlink() and link.readlink() != wanted.get(link):
            link.unlink()
    for link, target in wanted.items():
        if not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)


def _settings_for(headers: Path) -> list[str]:
    options = kernel.options_of(headers)
    settings = []
    if "CC_IS_CLANG" in options:
        settings.append("LLVM=1" if "LD_IS_LLD" in options else "CC=clang")
    if "KUNIT" in options:
        settings.append("CONFIG_DRM_ACCEL_VNPU_KUNIT_TEST=m")
    if "KCOV" in options:
        settings.append("KCOV_INSTRUMENT=y")
    # BTF takes pahole and the kernel's vmlinux, and nothing here reads it.
    return [*settings, "CONFIG_DEBUG_INFO_BTF_MODULES="]


@contextmanager
def _kbuild(
    headers: Path, folder: Path, source: Path = _DRIVER
) -> Iterator[tuple[list[str], Path]]:
    """Yields a make command, and the folder of links to the source in which it builds.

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
        names = (path.relative_to(source) for path in source.rglob("*") if path.is_file())
        links = {mirror / n: source / n for n in names if not any(map(_PRODUCT.fullmatch, n.parts))}
        _link_all({**links, folder / "include": host.ROOT / "include"}, mirror)
        make = ["make", "-s", f"-j{host.jobs()}", "-C", str(headers), f"M={mirror}"]
        make += [f"KCPPFLAGS=-fmacro-prefix-map={folder}/=", f"VNPU_INCLUDE={folder}/include"]
        yield [*make, *_settings_for(headers)], mirror


def build(headers: Path, folder: Path, *settings: str, source: Path = _DRIVER) -> None:
    """Builds modules into `folder`. They load sooner for leaving their symbols in *.ko.debug."""
    with _kbuild(headers, folder, source) as (make, mirror):
        run([*make, *settings, "modules"])
        stripped = mirror / "stripped.tmp"
        for module in mirror.rglob("*.ko"):
            run(["objcopy", "--strip-debug", module, stripped])
            cache.update_file(folder / module.name, stripped.read_bytes())
            symbols = folder / f"{module.name}.debug"
            if symbols.resolve() != module.resolve():
                symbols.unlink(missing_ok=True)
                symbols.symlink_to(module)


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
