# SPDX-License-Identifier: MIT
"""Runs clang-tidy, and remembers which inputs it found clean."""

import functools
import hashlib
import json
import math
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from devkit import cache, host
from devkit.process import Command, attempt, output

_BATCH_SIZE = 10
_PRECOMPILED_HEADER = re.compile(r' -Xclang -include(-pch)? -Xclang ("[^"]*"|\S+)')


def _portable(text: str) -> str:
    """Lets checkouts share results."""
    return text.replace(str(host.ROOT), ".")


@functools.cache
def _fingerprint(path: Path) -> str:
    return _portable(str(path)) + hashlib.sha256(path.read_bytes()).hexdigest()


class Tidy:
    def __init__(self) -> None:
        database = json.loads((host.BUILD / "compile_commands.json").read_text())
        for entry in database:
            entry["command"] = _PRECOMPILED_HEADER.sub("", entry["command"])
        # A source that several targets compile is checked as the first one does.
        self._entries = {Path(entry["file"]): entry for entry in reversed(database)}
        self._program = host.llvm("clang-tidy")
        self._version = output([self._program, "--version"]).partition("Host CPU")[0]
        self._database = host.BUILD / "lint"
        unique = json.dumps(list(self._entries.values())).encode()
        cache.update_file(self._database / "compile_commands.json", unique)

    def _flags(self, source: Path) -> tuple[str, ...]:
        """Returns the compiler and its options, without the names of its files."""
        command = shlex.split(self._entries[source]["command"])
        return tuple(command[: command.index("-o")])

    def _clean_mark(self, source: Path) -> Path | None:
        """Returns the file that exists if the source, with all that it includes, was clean."""
        entry = self._entries[source]
        directory = Path(entry["directory"])
        listing = attempt([*self._flags(source), source, "-w", "-M"], cwd=directory)
        if listing.returncode:
            return None
        words = re.findall(r"(?:\\.|[^\s\\])+", listing.stdout.replace("\\\n", " "))
        files = [directory / re.sub(r"\\(.)", r"\1", word) for word in words[1:]]
        files += filter(Path.exists, (folder / ".clang-tidy" for folder in source.parents))
        key = cache.digest(self._version, _portable(entry["command"]), [*map(_fingerprint, files)])
        return cache.root() / "clean-sources" / key

    def batches(self, sources: list[Path]) -> Iterator[list[Path]]:
        """Groups the sources that share a folder and a command line."""
        groups: dict[object, list[Path]] = {}
        for source in sources:
            key = (source.parent, self._flags(source)) if source in self._entries else source
            groups.setdefault(key, []).append(source)
        for group in groups.values():
            count = math.ceil(len(group) / _BATCH_SIZE)
            yield from (group[first::count] for first in range(count))

    def check(self, batch: list[Path]) -> str:
        """Returns the findings, if any."""
        if batch[0] not in self._entries:
            return f"{batch[0]}: no CMake target compiles this file"
        marks = {source: self._clean_mark(source) for source in batch}
        pending = [source for source, mark in marks.items() if not (mark and mark.exists())]
        return self._check_together(pending, marks) if pending else ""

    def _check_together(self, sources: list[Path], marks: dict[Path, Path | None]) -> str:
        """Most of the time goes to library headers, so sources are tried as one unit.

        If their names clash, or there is a finding, the halves are tried. So every finding that is
        reported comes from a source on its own.
        """
        *others, last = sources
        included = [word for source in others for word in ("-include", str(source))]
        compiler: Command = [*self._flags(last), *included, "-fsyntax-only", last]
        if not others or not attempt(compiler, cwd=host.BUILD).returncode:
            options = [f"--extra-arg={word}" for word in included]
            if others:
                options.append("--checks=-bugprone-suspicious-include")
            result = attempt([self._program, "--quiet", "-p", self._database, *options, last])
            if not result.returncode:
                for mark in filter(None, (marks[source] for source in sources)):
                    cache.update_file(mark, b"")
                return ""
            if not others:
                return result.stdout + result.stderr
        half = len(sources) // 2
        return "".join(
            self._check_together(part, marks) for part in (sources[:half], sources[half:])
        )
