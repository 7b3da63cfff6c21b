# SPDX-License-Identifier: MIT
"""Finds the kernel modules that the guest needs before it can see the host's files."""

import gzip
import lzma
import re
from collections.abc import Iterable
from pathlib import Path

from devkit import cache, host
from devkit.process import output


def name_of(module: bytes) -> str:
    """Is empty if the file is no module."""
    found = re.search(rb"\0name=(\w+)\0", module)
    return found[1].decode() if found and module.startswith(b"\x7fELF") else ""


def dependencies(module: bytes) -> list[str]:
    found = re.search(rb"\0depends=([\w,-]*)\0", module)
    return found[1].decode().split(",") if found and found[1] else []


def parameters(module: bytes) -> set[str]:
    return {name.decode() for name in re.findall(rb"(?<=\0)parm(?:type)?=(\w+):", module)}


def _canonical(name: str) -> str:
    return name.replace("-", "_")


def _index(tree: Path) -> dict[str, str]:
    """Maps module names to paths in an installed tree or a build tree."""
    listing = next((p for p in (tree / "modules.dep", tree / "modules.order") if p.exists()), None)
    index = {}
    for line in listing.read_text().splitlines() if listing else []:
        path = re.sub(r"\.o$", ".ko", line.partition(":")[0])
        index[_canonical(path.rpartition("/")[2].partition(".")[0])] = path
    return index


def _quick_to_load(source: Path) -> bytes:
    """Does once, on the host, what would cost the emulated CPU a second at every boot."""
    if host.IS_INSTALLED:
        return source.read_bytes()

    def fill(folder: Path) -> None:
        plain = folder / "module.ko"
        if source.suffix == ".zst":
            output(["zstd", "-d", source, "-o", plain])
        elif source.suffix == ".xz":
            plain.write_bytes(lzma.decompress(source.read_bytes()))
        elif source.suffix == ".gz":
            plain.write_bytes(gzip.decompress(source.read_bytes()))
        else:
            plain.write_bytes(source.read_bytes())
        output(["objcopy", "--strip-debug", "--remove-section=.BTF", plain])

    key = cache.digest(source, source.stat().st_mtime_ns)
    return (cache.entry(f"modules/{source.name}-{key}", fill) / "module.ko").read_bytes()


def in_load_order(tree: Path, names: Iterable[str]) -> dict[str, bytes]:
    """Returns these modules and all that they need. One not in the tree is taken as built in."""
    index = _index(tree)
    ordered: dict[str, bytes] = {}

    def visit(name: str) -> None:
        if name in index and name not in ordered:
            module = _quick_to_load(tree / index[name])
            for needed in dependencies(module):
                visit(_canonical(needed))
            ordered[name] = module

    for name in names:
        visit(_canonical(name))
    return ordered


def write_tree(tree: Path, contents: dict[str, bytes]) -> None:
    """Stores what in_load_order() returned, as a tree that it can read."""
    for name, module in contents.items():
        cache.update_file(tree / f"{name}.ko", module)
    cache.update_file(tree / "modules.order", "".join(f"{name}.ko\n" for name in contents).encode())
