# SPDX-License-Identifier: MIT
"""Compares each public library's ABI with its committed baseline.

abidiff needs debug information, which the libraries are built without. So it is given a probe: a C
file that includes the public header and has, for each symbol that the real library exports, a
pointer of that symbol's type, named after the symbol and its version.
"""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from devkit import abi_numbers, build, cache, host
from devkit.process import Error, attempt, output, say
from devkit.setup import apt, packages

_LICENCE = "  <!-- SPDX-License-Identifier: MIT -->\n"
_ABIDW_OPTIONS = (
    "--no-architecture",
    "--no-comp-dir-path",
    "--no-corpus-path",
    "--no-elf-needed",
    "--no-show-locs",
    "--type-id-style",
    "hash",
)


@dataclass(frozen=True)
class Library:
    name: str
    header: str
    layer: str

    @property
    def target(self) -> str:
        return self.name.replace("-", "_")

    @property
    def sources(self) -> tuple[str, ...]:
        return f"include/{self.header}", f"include/vnpu/{self.layer}", f"umd/{self.layer}"

    @property
    def baseline(self) -> Path:
        return host.ROOT / "umd" / self.layer / f"lib{self.name}.abi"


LIBRARIES = (
    Library("vnpu", "vnpu/vnpu.h", "runtime"),
    Library("vnpu-ops", "vnpu/ops.h", "ops"),
    Library("vnpu-graph", "vnpu/graph.h", "graph"),
)


def _exports(library: Library) -> list[tuple[str, str]]:
    """Returns each exported symbol with its version."""
    binary = host.BUILD / f"lib/lib{library.name}.so"
    exports = []
    for line in output(["nm", "--dynamic", "--defined-only", binary]).splitlines():
        kind, symbol = line.split()[1:]
        if kind == "A":  # a version's own name
            continue
        versioned = re.fullmatch(r"(vnpu_\w+)@@?(VNPU[\w.]+)", symbol)
        if not versioned:
            raise Error(f"{binary.name} exports {symbol}, which is not a versioned vnpu_ symbol")
        exports.append((versioned[1], versioned[2].replace(".", "_")))
    return exports


def describe(library: Library, includes: Path = host.ROOT / "include") -> str:
    """Returns the built library's ABI in abidw's format."""
    lines = [f"#include <{library.header}>"]
    lines += [f"__typeof__({name})* {version}_{name};" for name, version in _exports(library)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "probe.c").write_text("\n".join(lines) + "\n")
        flags = ["-std=c11", "-gdwarf-4", "-shared", "-nostdlib", f"-I{includes}"]
        output([host.llvm("clang"), *flags, "probe.c", "-o", "probe.so"], cwd=folder)
        text = output(["abidw", *_ABIDW_OPTIONS, "probe.so"], cwd=folder)
    return text.replace("\n", "\n" + _LICENCE, 1)


def differences(library: Library, includes: Path = host.ROOT / "include") -> str:
    """Returns what differs from the baseline. An addition counts, so that it gets recorded."""
    with tempfile.NamedTemporaryFile("w", suffix=".abi") as current:
        try:
            current.write(describe(library, includes))
        except Error as error:
            return str(error)
        current.flush()
        result = attempt(["abidiff", "--harmless", library.baseline, current.name])
    if not result.returncode:
        return ""
    return (
        f"{result.stdout}{result.stderr}\nThe ABI of lib{library.name} has changed. If programs"
        " built for the old one still work, record it with `make abi-baseline`."
    )


def build_libraries(libraries: list[Library]) -> None:
    build.configure()
    build.targets([library.target for library in libraries])


def record_baselines() -> None:
    apt.install(packages.to_build() + packages.to_lint())
    build_libraries(list(LIBRARIES))
    for library in LIBRARIES:
        cache.update_file(library.baseline, describe(library).encode())
        say(f"recorded {library.baseline.relative_to(host.ROOT)}")
    cache.update_file(abi_numbers.BASELINE, abi_numbers.describe().encode())
    say(f"recorded {abi_numbers.BASELINE.relative_to(host.ROOT)}")
