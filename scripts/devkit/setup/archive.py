# SPDX-License-Identifier: MIT
"""Downloads Debian packages and unpacks them in private."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from devkit import cache, host
from devkit.process import Command, Error, output, say
from devkit.setup.apt import RETRY

# Has the newest Linux and QEMU that Debian offers. Its programs need the libraries of Debian 13.
BACKPORTS = "trixie-backports"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _mirror(*suites: str) -> str | None:
    """Returns the first address from which the system takes one of these suites."""
    listing = "$(RELEASE) $(COMPONENT) $(REPO_URI)"
    targets = output(["apt-get", "indextargets", "--no-release-info", "--format", listing])
    rows = [line.split(" ", 2) for line in targets.splitlines()]
    for suite in suites:
        for release, component, address in rows:
            if (release, component) == (suite, "main") and not address.startswith("cdrom:"):
                return address
    return None


def main_mirror() -> str:
    release = host.debian_release()
    # Other vendors name their suites after Debian's too, but have no "-updates".
    address = _mirror(f"{release}-updates", f"{release}", "stable", "oldstable")
    if not address:
        raise Error(f"apt knows no mirror of Debian {release}; add one to /etc/apt/sources.list")
    return address


def _source(kind: str, address: str, suite: str) -> str:
    return f"{kind} [signed-by={_KEYRING}] {address} {suite} main\n"


def system_sources(release: str) -> str:
    """Returns the sources.list of a plain system of that release, with this one's mirrors."""
    security = _mirror(f"{host.debian_release()}-security", "stable-security", "oldstable-security")
    updates = _source("deb", security, f"{release}-security") if security else ""
    return _source("deb", main_mirror(), release) + updates


def _source_list(release: str) -> str:
    if release == BACKPORTS:
        suites = (("deb", "trixie"), ("deb", BACKPORTS), ("deb-src", BACKPORTS))
        return "".join(_source(kind, main_mirror(), suite) for kind, suite in suites)
    # Debian 13 keeps QEMU 10.0 up to date, and its source builds on Debian 12 as well.
    sources = system_sources(release) + _source("deb-src", main_mirror(), "trixie")
    if release == "bookworm":
        sources += _source("deb", main_mirror(), "bookworm-backports")
    return sources


class Archive:
    """Debian's archive, seen through an apt set-up that leaves the system's alone."""

    _fresh: ClassVar[set[str]] = set()

    def __init__(self, folder: Path, release: str) -> None:
        settings = {
            "Dir::Etc::sourcelist": folder / "sources.list",
            "Dir::Etc::sourceparts": "-",
            "Dir::State::lists": folder / "lists",
            "Dir::State::status": os.devnull,
            "Dir::Cache": folder,
            "Acquire::Languages": "none",
            "APT::Sandbox::User": "root",
        }
        self._options = [*RETRY, *(f"-o{name}={value}" for name, value in settings.items())]
        if release == BACKPORTS:
            self._options.append(f"-oAPT::Default-Release={BACKPORTS}")
        if release not in Archive._fresh:
            (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
            (folder / "sources.list").write_text(_source_list(release))
            output(["apt-get", *self._options, "update"])
            Archive._fresh.add(release)

    def names(self, prefix: str) -> list[str]:
        return output(["apt-cache", *self._options, "pkgnames", prefix]).split()

    def dependencies(self, package: str) -> list[str]:
        listing = output(["apt-cache", *self._options, "depends", package], env={"LC_ALL": "C"})
        rows = (line.split() for line in listing.splitlines())
        return [row[1] for row in rows if row[0] == "Depends:"]

    def unpack(self, packages: list[str], destination: Path) -> None:
        """Unpacks binary packages, without installing them or what they depend on."""
        with self._download(["download", *packages], destination) as files:
            for deb in files.glob("*.deb"):
                output(["dpkg-deb", "-x", deb, destination])

    def closure(self, packages: list[str]) -> list[str]:
        """Returns these packages and all that they depend on."""
        request = ["--simulate", "--no-install-recommends", "install", *packages]
        plan = output(["apt-get", *self._options, *request], env={"LC_ALL": "C"})
        return [line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")]

    def unpack_part_of_source(self, package: str, part: str, destination: Path) -> None:
        """Unpacks what one folder of upstream's source holds."""
        with self._download(["source", "--download-only", package], destination) as files:
            strip = f"--strip-components={1 + len(Path(part).parts)}"
            tar = ["tar", "-xf", str(next(files.glob("*.orig.tar.*z"))), "--no-same-owner", strip]
            output([*tar, "--wildcards", f"*/{part}"], cwd=destination)

    def unpack_source(self, package: str, destination: Path) -> None:
        """Unpacks upstream's source and the debian/ folder, with no patch applied."""
        with self._download(["source", "--download-only", package], destination) as files:
            for tarball in files.glob("*.tar.*z"):
                strip = f"--strip-components={int('.orig.' in tarball.name)}"
                output(["tar", "-xf", tarball, "-C", destination, "--no-same-owner", strip])

    @contextmanager
    def _download(self, request: Command, near: Path) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=near) as folder:
            output(["apt-get", *self._options, *request], cwd=Path(folder))
            yield Path(folder)


@contextmanager
def opened(what: str, otherwise: str, *, backports: bool = False) -> Iterator[Archive]:
    """Opens the archive to fetch `what`. `otherwise` is the way out on other systems."""
    release = host.debian_release()
    if not release:
        raise Error(f"{what} can be fetched on Debian 12 and 13 only; {otherwise}")
    release = BACKPORTS if backports else release
    folder = cache.root() / f"apt-{release}"
    with cache.locked(folder):
        say(f"downloading {what}")
        yield Archive(folder, release)


def unpacked(*packages: str, otherwise: str) -> Path:
    """Returns a cached folder that holds the files of these packages."""

    def fill(folder: Path) -> None:
        with opened(", ".join(packages), otherwise) as debian:
            debian.unpack(list(packages), folder)

    name = packages[0].partition("/")[0]
    key = cache.digest(packages, host.debian_release(), host.architecture().debian)
    return cache.entry(f"{name}-{key}", fill)
