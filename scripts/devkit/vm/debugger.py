# SPDX-License-Identifier: MIT
"""Tells the user how to attach gdb, and prepares the symbols that it needs."""

import shlex
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from devkit.vm.options import Options
from devkit.vm.parts import Parts


def command_for(gdb: str, symbols: Path, stub: Path, *options: str) -> str:
    program = [str(symbols)] if symbols.exists() else []
    return shlex.join([gdb, *program, *options, "-ex", f"target remote {stub}"])


class KernelDebugger:
    """A folder for the stub's socket, and for what gdb_symbols.py reads."""

    def __init__(self, options: Options, machine: Parts, cleanup: ExitStack) -> None:
        # The guest writes to it too.
        scratch = tempfile.TemporaryDirectory(prefix="vnpu-vm-", dir="/tmp")
        self.folder = Path(cleanup.enter_context(scratch)).resolve()
        self.stub = self.folder / "gdb"
        script = shutil.copy(Path(__file__).with_name("gdb_symbols.py"), self.folder)
        (self.folder / "vmlinux").symlink_to(machine.kernel_symbols)
        driver = options.module or machine.driver
        unstripped = driver.with_name(f"{driver.name}.debug")
        (self.folder / "driver.ko").symlink_to(unstripped if unstripped.exists() else driver)
        self.command = command_for("gdb", machine.kernel_symbols, self.stub, "-x", str(script))
