# SPDX-License-Identifier: MIT
"""Collects the guest's kernel log, and watches it for trouble."""

import re
import socket
import threading
from collections.abc import Callable
from typing import BinaryIO

_STAMP = rb"^(?:\[[ \d.]+\] )?"
_REPORT = re.compile(
    _STAMP + rb"((?:(?:watchdog: )?BUG: |WARNING: |Oops: |Internal error: |UBSAN: |kernel BUG at "
    rb"|Kernel panic|INFO: task .* blocked|INFO: trying to register|\[ BUG: "
    rb"|rcu: INFO: \w+ (?:self-)?detected stall|kmemleak: \d+ new suspected).*)"
)
_PANIC_END = re.compile(_STAMP + rb"---\[ end Kernel panic")
# Printed by scripts/guest/init.
_FAILED_START = re.compile(rb"vnpu-vm: (the guest failed to start.*)")


class Console:
    def __init__(
        self, connection: socket.socket, copy: BinaryIO | None, on_death: Callable[[], None]
    ) -> None:
        """Reads until QEMU ends. Calls `on_death`, on another thread, if the guest cannot go on."""
        self.lines: list[bytes] = []
        self.trouble: str | None = None
        self._reader = threading.Thread(
            target=self._read, args=(connection, copy, on_death), daemon=True
        )
        self._reader.start()

    def wait(self) -> None:
        self._reader.join()

    def _read(
        self, connection: socket.socket, copy: BinaryIO | None, on_death: Callable[[], None]
    ) -> None:
        for raw_line in connection.makefile("rb"):
            line = raw_line.rstrip(b"\r\n")
            if failure := _FAILED_START.search(line):
                self.trouble = self.trouble or failure[1].decode(errors="replace")
                on_death()
                continue
            self.lines.append(line)
            if copy:
                try:
                    copy.write(line + b"\n")
                except OSError as error:
                    # The watch must go on, and the guest blocks if nobody reads.
                    self.trouble = self.trouble or f"cannot write {copy.name}: {error.strerror}"
                    copy = None
            report = _REPORT.match(line)
            if report and not self.trouble:
                self.trouble = f"the guest kernel reported: {report[1].decode(errors='replace')}"
            if _PANIC_END.match(line):
                on_death()
