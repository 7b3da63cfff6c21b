# SPDX-License-Identifier: MIT
"""Runs clang-tidy, and remembers which inputs it found clean."""

import functools
import hashlib
import json
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from devkit import cache, host
from devkit.process import attempt, output


def _portable(text: str) -> str:
    """Lets checkouts share results."""
    return text.replace(str(host.ROOT), ".")


@functools.cache
def _fingerprint(path: Path) -> str:
    return _portable(str(path)) + hashlib.sha256(path.read_bytes()).hexdigest()


class Tidy:
    def __init__(self) -> None:
        database = json.loads((host.BUILD / "compile_commands.json").read_text())
        # A source that several targets compile is checked as the first one does.
        self._entries = {Path(entry["file"]): entry for entry in reversed(database)}
        self._program = host.llvm("clang-tidy")
        self._version = output([self._program, "--version"]).partition("Host CPU")[0]
        self._database = host.BUILD / "lint"
        unique = json.dumps(list(self._entries.values())).encode()
        cache.update_file(self._database / "compile_commands.json", unique)

    def _inputs(self, command: list[str], directory: Path) -> Iterable[Path] | None:
        target = command.index("-o")
        listing = attempt([*command[:target], *command[target + 2 :], "-w", "-M"], cwd=directory)
        if listing.returncode:
            return None
        words = re.findall(r"(?:\\.|[^\s\\])+", listing.stdout.replace("\\\n", " "))
        return (directory / re.sub(r"\\(.)", r"\1", word) for word in words[1:])

    def check(self, source: Path) -> str:
        """Returns the findings, if any."""
        entry = self._entries.get(source)
        if not entry:
            return f"{source}: no CMake target compiles this file"
        inputs = self._inputs(shlex.split(entry["command"]), Path(entry["directory"]))
        settings = [folder / ".clang-tidy" for folder in source.parents]
        files = [*(inputs or ()), *(path for path in settings if path.exists())]
        key = cache.digest(self._version, _portable(entry["command"]), [*map(_fingerprint, files)])
        known_clean = cache.root() / "clean-sources" / key
        if inputs and known_clean.exists():
            return ""
        result = attempt([self._program, "--quiet", "-p", self._database, source])
        if result.returncode:
            return result.stdout + result.stderr
        cache.update_file(known_clean, b"")
        return ""
