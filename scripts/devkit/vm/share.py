# SPDX-License-Identifier: MIT
"""Starts the server of the guest's root file system, scripts/guest/share."""

import functools
import os
import socket
import subprocess
from pathlib import Path

from devkit.vm import parts

# A request and a reply, each of 1 MiB and its headers.
_MAILBOX_SIZE = 2 * (1088 << 10)


def _jit_cache() -> Path | None:
    """Makes the folder that the guest's runtime will choose, so that its entries stay."""
    if os.environ.get("VNPU_JIT_CACHE_SIZE") == "0":
        return None
    caches = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not caches.is_absolute():
        caches = Path(os.environ.get("HOME", ""), ".cache")
    chosen = os.environ.get("VNPU_JIT_CACHE")
    if not chosen and not caches.is_absolute():
        return None
    folder = Path(chosen or caches / "vnpu-jit")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return folder.resolve() if os.access(folder, os.W_OK) else None


@functools.cache
def writable_folders() -> list[Path]:
    """Returns the folders that the guest may write to, none of them inside another."""
    scratch = (Path(name).resolve() for name in ("/tmp", "/var/tmp"))
    folders = {Path.cwd(), *filter(Path.is_dir, scratch)}
    if jit_cache := _jit_cache():
        folders.add(jit_cache)
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))


def firmware_folder() -> Path:
    return Path("/lib/firmware").resolve()


def module_folder(machine: parts.Parts) -> Path:
    return Path("/lib/modules", machine.kernel_release).resolve()


class Server:
    """Ends when all copies of `socket` are closed, and so with QEMU."""

    def __init__(self, machine: parts.Parts, *, by_vhost_user: bool) -> None:
        self.mailbox = os.fdopen(os.memfd_create("mailbox"), "wb")
        self.mailbox.truncate(_MAILBOX_SIZE)
        kind = socket.SOCK_STREAM if by_vhost_user else socket.SOCK_SEQPACKET
        self.socket, theirs = socket.socketpair(type=kind)
        with theirs:
            self._process = subprocess.Popen(
                [
                    parts.require("the file server", parts.FILE_SERVER),
                    str(theirs.fileno()),
                    "vhost-user" if by_vhost_user else str(self.mailbox.fileno()),
                    *writable_folders(),
                    "--",
                    firmware_folder(),
                    module_folder(machine),
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=(self.mailbox.fileno(), theirs.fileno()),
                process_group=0,
            )

    def wait_for_end(self) -> None:
        """For any thread."""
        self._process.wait()

    def wait(self) -> str | None:
        """Returns what went wrong, if anything."""
        complaint = self._process.communicate()[1].decode(errors="replace").strip()
        if status := self._process.returncode:
            return complaint or f"the file server failed with status {status}"
        return None
