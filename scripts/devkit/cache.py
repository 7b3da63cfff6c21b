# SPDX-License-Identifier: MIT
"""The cache that all of a user's checkouts share, and safe ways to update files."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from devkit.process import say


def root() -> Path:
    chosen = os.environ.get("VNPU_CACHE")
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "vnpu"
    return Path(chosen or usual).expanduser().absolute()


def digest(*parts: object) -> str:
    """Returns a short key for strings, bytes, paths and sequences of them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(path.name + ".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another process that works on {path}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def entry(name: str, fill: Callable[[Path], None], *, resume: bool = False) -> Path:
    """Returns the folder `name`, which `fill` makes the first time.

    An interrupted attempt is thrown away, unless `fill` can resume it.
    """
    folder = root() / name
    complete = folder / ".complete"
    if not complete.exists():
        with locked(folder):
            if not complete.exists():
                if folder.exists() and not resume:
                    shutil.rmtree(folder)
                folder.mkdir(exist_ok=True)
                fill(folder)
                complete.touch()
    return folder


def update_file(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Replaces a file atomically. One that is already right keeps its time stamp."""
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.partial-{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
