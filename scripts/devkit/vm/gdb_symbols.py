# SPDX-License-Identifier: MIT
"""Runs in gdb. At each stop, it loads the symbols that the guest has reported since the last.

The guest leaves the driver's addresses in `sections` after each load. For a kernel whose vmlinux is
not at hand, it leaves /proc/kallsyms too, which gives functions their names but no lines.
"""

import re
import subprocess
from pathlib import Path

import gdb

_FOLDER = Path(__file__).parent
_SECTION = re.compile(r"/sections/([\w.]+):(0x[0-9a-f]+)$", re.MULTILINE)
_KERNEL_FUNCTION = re.compile(r"^([0-9a-f]{16}) [tT] ([A-Za-z_][\w.]*)$", re.MULTILINE)


def _load_kernel_names(kallsyms: str) -> None:
    """Assembles an empty section in which each name stands at its place."""
    found = _KERNEL_FUNCTION.findall(kallsyms)
    places = sorted({name: int(address, 16) for address, name in found}.items(), key=lambda s: s[1])
    start = places[0][1]
    lines = ['.section .kernel, "ax", %nobits']
    lines += [f'.org {address - start}\n"{name}":' for name, address in places]
    names = _FOLDER / "kernel.o"
    subprocess.run(["as", "-o", names], input="\n".join([*lines, ""]), text=True, check=True)
    gdb.execute(f"add-symbol-file {names} -s .kernel {start:#x}", to_string=True)


class _Symbols:
    def __init__(self) -> None:
        self._has_kernel = False
        self._load: int | None = None
        self._text: str | None = None

    def _replace_driver(self, sections: dict[str, str]) -> None:
        if self._text:
            gdb.execute(f"remove-symbol-file -a {self._text}", to_string=True)
        self._text = sections.get(".text")
        if self._text:
            places = " ".join(f"-s {name} {address}" for name, address in sections.items())
            gdb.execute(f"add-symbol-file {_FOLDER / 'driver.ko'} {places}", to_string=True)

    def update(self, _event: object) -> None:
        kallsyms, sections = _FOLDER / "kallsyms", _FOLDER / "sections"
        if sections.exists() and (load := sections.stat().st_mtime_ns) != self._load:
            self._load = load
            found = dict(_SECTION.findall(sections.read_text()))
            # Linux keeps sections that gdb does not know of, and warns about.
            wanted = (".text", ".data", ".bss", ".rodata", ".exit", ".noinstr")
            self._replace_driver({name: found[name] for name in found if name.startswith(wanted)})
        if not self._has_kernel and kallsyms.exists():
            self._has_kernel = True
            _load_kernel_names(kallsyms.read_text())


gdb.events.stop.connect(_Symbols().update)
