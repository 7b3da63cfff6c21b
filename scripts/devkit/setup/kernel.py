# SPDX-License-Identifier: MIT
"""The guest's kernel: Debian's, unpacked in the cache and never installed, or the user's own."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, output, say
from devkit.setup import archive

SERIES = "6.12"
OTHERWISE = f"pass KDIR= and KERNEL= of Linux {SERIES} or later"
OWN = "give a build tree of your own to --kernel"


@dataclass(frozen=True)
class Kernel:
    image: Path
    headers: Path
    # Either lib/modules/<release>, or the tree in which the modules were built.
    modules: Path


def release_of(headers: Path) -> str:
    name = headers / "include/generated/utsrelease.h"
    found = re.search(r'"(.+)"', name.read_text()) if name.is_file() else None
    if not found:
        raise Error(f"{headers} is neither a built kernel tree nor a headers package")
    return found[1]


def options_of(headers: Path) -> set[str]:
    """Returns the names of the options that are on, without their prefix."""
    settings = headers / ".config"
    text = settings.read_text(errors="replace") if settings.is_file() else ""
    return set(re.findall(r"^CONFIG_(\w+)=[ym]$", text, re.MULTILINE))


def _offered_releases(debian: archive.Archive) -> list[str]:
    """Lists the releases of the series whose headers Debian offers, oldest first."""
    pattern = rf"linux-headers-({re.escape(SERIES)}\.[^-]+-{host.architecture().debian})"
    matches = (re.fullmatch(pattern, name) for name in debian.names(f"linux-headers-{SERIES}."))
    releases = [match[1] for match in matches if match]
    if not releases:
        raise Error(f"your Debian mirror has no Linux {SERIES}; {OTHERWISE}")
    return sorted(releases, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])


def unpack_headers(
    debian: archive.Archive, release: str, folder: Path, *, with_kbuild: bool = True
) -> None:
    """Unpacks a release's headers, to be used through folder/headers."""
    package = f"linux-headers-{release}"
    kinds = ("linux-headers-", "linux-kbuild-") if with_kbuild else "linux-headers-"
    parts = [name for name in debian.dependencies(package) if name.startswith(kinds)]
    debian.unpack([package, *parts], folder)
    headers = folder / "usr/src" / package
    makefile = headers / "Makefile"
    makefile.write_text(re.sub(r"(?<=[ =])/usr/", lambda _: f"{folder}/usr/", makefile.read_text()))
    # It holds only BTF, and would be taken for a kernel with symbols.
    (headers / "vmlinux").unlink(missing_ok=True)
    (folder / "headers").symlink_to(headers.relative_to(folder))


def _fetch(folder: Path) -> None:
    with archive.opened(f"the guest kernel, Linux {SERIES}", OTHERWISE) as debian:
        images = debian.names(f"linux-image-{SERIES}.")
        bootable = [name for name in _offered_releases(debian) if f"linux-image-{name}" in images]
        if not bootable:
            raise Error(f"your Debian mirror has no image of Linux {SERIES}; {OTHERWISE}")
        release = bootable[-1]
        unpack_headers(debian, release, folder)
        debian.unpack([f"linux-image-{release}"], folder)
    index_modules(folder, release)


def index_modules(folder: Path, release: str) -> None:
    if not (folder / "lib").exists():
        (folder / "lib").symlink_to("usr/lib")
    say(f"indexing the modules of Linux {release}")
    output(["/sbin/depmod", "-b", folder, release])


def _assemble(headers: Path, image: Path) -> Kernel:
    installed = image.parent.parent / "lib/modules" / release_of(headers)
    return Kernel(image, headers, installed if installed.is_dir() else headers)


def _own_kernel(headers: Path | None, image: Path | None) -> Kernel | None:
    """Works out whichever of KDIR and KERNEL the user left out."""
    in_tree = host.architecture().kernel_image
    if image and not headers:
        release = image.name.removeprefix("vmlinuz-")
        places = [
            image.parent.parent / "lib/modules" / release / "build",
            Path(str(image).removesuffix(in_tree)),
        ]
        headers = next((place for place in places if place.is_dir()), None)
        if not headers:
            raise Error(f"found no headers for KERNEL={image}; pass KDIR= as well")
    if not headers:
        return None
    if not image:
        places = [headers / in_tree, Path(f"/boot/vmlinuz-{release_of(headers)}")]
        image = next((place for place in places if place.is_file()), None)
        if not image:
            raise Error(f"found no kernel image for KDIR={headers}; pass KERNEL= as well")
    return _assemble(headers, image)


def chosen() -> Kernel:
    own = _own_kernel(host.path_setting("KDIR"), host.path_setting("KERNEL"))
    if own:
        return own
    name = f"linux-{SERIES}-{host.debian_release()}-{host.architecture().debian}"
    folder = cache.entry(name, _fetch)
    headers = (folder / "headers").resolve()
    return _assemble(headers, folder / f"boot/vmlinuz-{release_of(headers)}")


def oldest_and_newest_headers() -> list[Path]:
    at_hand = chosen().headers
    with archive.opened(
        f"the headers of other {SERIES} releases", "use `make kmod KDIR=`"
    ) as debian:
        releases = _offered_releases(debian)
        return [
            at_hand
            if release == release_of(at_hand)
            else cache.entry(f"headers-{release}", partial(unpack_headers, debian, release))
            / "headers"
            for release in (releases[0], releases[-1])
        ]


def unpack_source(folder: Path, *members: str) -> None:
    """Unpacks Debian's kernel source, or only some files of it."""
    package = f"linux-source-{SERIES}"
    files = archive.unpacked(package, otherwise="pass KDIR=<a kernel source tree>")
    say(f"unpacking {package}")
    tar = ["tar", "-xf", str(files / f"usr/src/{package}.tar.xz"), "--no-same-owner"]
    chosen_members = [f"{package}/{member}" for member in members]
    output([*tar, "--strip-components=1", *chosen_members], cwd=folder)
