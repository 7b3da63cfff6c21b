# SPDX-License-Identifier: MIT
"""Checks sources with clang-tidy and with GCC, and remembers which inputs were clean.

Most of the time of both goes to library headers, so many sources are checked as one unit. Those
that a unit's diagnostics name, mostly for names that clash, make up another unit. So every finding
that is reported comes from a source on its own.
"""

import functools
import hashlib
import json
import math
import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from devkit import cache, host
from devkit.process import attempt, output
from devkit.setup import packages

_BATCH_SIZE = 64
_PRECOMPILED_HEADER = re.compile(r' -Xclang -include(-pch)? -Xclang ("[^"]*"|\S+)')
# Options that shape only the code that is generated.
_IRRELEVANT = re.compile(r"-O.|-fPI[CE]|-fvisibility.*|-Winvalid-pch|-D\w+_EXPORTS")
_DIAGNOSTIC = re.compile(r"^(.+?):\d+:\d+: +(?:error|warning|required from here)", re.MULTILINE)


def _portable(text: str) -> str:
    """Lets checkouts share results."""
    return text.replace(str(host.ROOT), ".")


@functools.cache
def _fingerprint(path: Path) -> str:
    return _portable(str(path)) + hashlib.sha256(path.read_bytes()).hexdigest()


def _options(command: str) -> list[str]:
    """Returns the options of a compiler's command, one word each."""
    words = shlex.split(command)
    joined = "\0".join(words[1 : words.index("-o")]).replace("-isystem\0", "-isystem")
    return [word for word in joined.split("\0") if not _IRRELEVANT.fullmatch(word)]


def _can_be_merged(option: str) -> bool:
    return option.startswith(("-I", "-isystem", "-D"))


def _macro(option: str) -> str:
    return option.partition("=")[0] if option.startswith("-D") else option


def _gcc(options: list[str], unit: Path) -> list[str]:
    # As in scripts/cmake/settings.cmake.
    options = [word for word in options if word not in ("-Wextra", "-Wshadow")]
    return ["gcc" if unit.suffix == ".c" else "g++", *options, "-fsyntax-only", str(unit)]


def _named_in(complaint: str) -> set[Path]:
    return {Path(os.path.normpath(name)) for name in _DIAGNOSTIC.findall(complaint)}


def _write_unit(sources: Sequence[Path], folder: Path) -> Path:
    unit = folder / f"unit{sources[0].suffix}"
    lines = []
    for number, source in enumerate(sources):
        inclusion = f'#include "{source}" // NOLINT(bugprone-suspicious-include)\n'
        if b"\nint main(" in source.read_bytes():
            # Under another name it would need a last return.
            lines.append('#pragma GCC diagnostic ignored "-Wreturn-type"\n')
            lines.append(f"#define main(...) main_{number}(__VA_ARGS__) // NOLINT\n")
            inclusion += "#undef main\n"
        lines.append(inclusion)
    unit.write_text("".join(lines))
    return unit


class Tidy:
    def __init__(self, sources: list[Path]) -> None:
        database = json.loads((host.BUILD / "compile_commands.json").read_text())
        for entry in database:
            entry["command"] = _PRECOMPILED_HEADER.sub("", entry["command"])
        # A source that several targets compile is checked as the first one does.
        entries = {Path(entry["file"]): entry for entry in reversed(database)}
        self._sources = sources
        self._entries = {source: entries[source] for source in sources if source in entries}
        self._options = {path: _options(entry["command"]) for path, entry in self._entries.items()}
        self._program = packages.clang_tidy()
        self._scratch = host.BUILD / "lint"
        self._scratch.mkdir(exist_ok=True)
        self._marks = self._clean_marks()

    def _included_files(self) -> dict[Path, list[Path]]:
        """Leaves out a source that cannot be preprocessed."""
        with tempfile.NamedTemporaryFile("w", dir=self._scratch) as database:
            json.dump(list(self._entries.values()), database)
            database.flush()
            scanner = [host.llvm("clang-scan-deps"), f"-j={host.jobs()}"]
            rules = attempt([*scanner, f"--compilation-database={database.name}"]).stdout
        included = {}
        for rule in rules.replace("\\\n", " ").splitlines():
            words = re.findall(r"(?:\\.|[^\s\\])+", rule.partition(": ")[2])
            if files := [host.BUILD / re.sub(r"\\(.)", r"\1", word) for word in words]:
                included[files[0]] = files
        return included

    def _clean_marks(self) -> dict[Path, Path]:
        """Returns the files that exist if a source, with all that it includes, was clean."""
        tools = [
            output([self._program, "--version"]).partition("Host CPU")[0],
            output(["g++", "--version"]),
            _fingerprint(host.ROOT / ".clang-tidy"),
        ]
        marks = {}
        for source, files in self._included_files().items():
            inputs = [*map(_portable, self._options[source]), *map(_fingerprint, files)]
            marks[source] = cache.root() / "clean-sources" / cache.digest(tools, inputs)
        return marks

    def _fixed_options(self, source: Path) -> tuple[str, ...]:
        return tuple(word for word in self._options[source] if not _can_be_merged(word))

    def batches(self) -> list[list[Path]]:
        """Groups the sources that need a check and can be one unit, the largest groups first."""
        groups: dict[object, list[Path]] = {}
        for source in self._sources:
            if source not in self._entries:
                groups[source] = [source]
            elif not (source in self._marks and self._marks[source].exists()):
                # The folder of the CMakeLists.txt, whose sources mostly include the same headers.
                home = (
                    self._entries[source]["command"].rpartition(" -o ")[2].partition("CMakeFiles")
                )
                key = (home[0], source.suffix, self._fixed_options(source))
                groups.setdefault(key, []).append(source)
        batches = []
        for group in groups.values():
            size = math.ceil(len(group) / math.ceil(len(group) / _BATCH_SIZE))
            batches += [group[first : first + size] for first in range(0, len(group), size)]
        return sorted(batches, key=len, reverse=True)

    def check(self, batch: list[Path]) -> str:
        """Returns the findings, if any."""
        if batch[0] not in self._entries:
            return f"{batch[0]}: no CMake target compiles this file"
        return "".join(self._findings(batch))

    def _complaint(self, tool: str, sources: list[Path]) -> str:
        words = [word for source in sources for word in self._options[source]]
        merged = {_macro(word): word for word in words if _can_be_merged(word)}
        options = [*self._fixed_options(sources[0]), *merged.values()]
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            unit = sources[0] if len(sources) == 1 else _write_unit(sources, Path(folder))
            if tool == "clang-tidy":
                settings = f"--config-file={host.ROOT}/.clang-tidy"
                command = [self._program, "--quiet", settings, str(unit), "--", *options]
                # The build's compiler gives the warnings, and sees each source on its own.
                command += ["-w", "-ferror-limit=0"]
            elif any(word.startswith("--target=") for word in options):
                command = [host.llvm("clang++"), *options, "-fsyntax-only", str(unit)]
                command.append("-ferror-limit=0")
            else:
                command = _gcc(options, unit)
            result = attempt(command, cwd=host.BUILD, env={"LC_ALL": "C"})
        if not result.returncode:
            return ""
        return result.stdout + result.stderr or f"{command[0]}: status {result.returncode}"

    def _sift(self, tool: str, sources: list[Path]) -> tuple[list[Path], list[list[Path]], str]:
        """Returns the sources that pass, the groups to try again, and a finding."""
        complaint = self._complaint(tool, sources)
        if not complaint:
            return sources, [], ""
        if len(sources) == 1:
            return [], [], complaint
        named = _named_in(complaint)
        suspects = [source for source in sources if source in named]
        others = [source for source in sources if source not in named]
        if not (suspects and others):
            return [], [sources[: len(sources) // 2], sources[len(sources) // 2 :]], ""
        # After a real error, some checks of clang-tidy say nothing more.
        if named.issubset(sources) and "[clang-diagnostic-error]" not in complaint:
            return others, [suspects], ""
        return [], [suspects, others], ""

    def _findings(self, batch: list[Path]) -> Iterator[str]:
        groups = [batch]
        while groups:
            sources = groups.pop(0)
            # The compiler goes first, because it finds clashes in less time.
            for tool in ("compiler", "clang-tidy"):
                sources, again, finding = self._sift(tool, sources) if sources else ([], [], "")
                groups[:0] = again
                yield finding
                if finding and _named_in(finding).isdisjoint(batch):
                    # It is in a header, so the other sources would only repeat it.
                    return
            for source in self._marks.keys() & sources:
                cache.update_file(self._marks[source], b"")
