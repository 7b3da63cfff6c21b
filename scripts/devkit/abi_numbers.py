# SPDX-License-Identifier: MIT
"""Compares the numbers in the public C headers with their committed baseline.

abidiff sees only the types that a library's functions name. This sees macros, every enumerator and
every structure's layout, of the hardware, the firmware and the ioctls too.
"""

import difflib
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from devkit import host
from devkit.process import Error, output

BASELINE = host.ROOT / "scripts/abi-numbers.txt"
_HEADERS = ("vnpu/*.h", "vnpu/hw/*.h", "vnpu/kernel/abi.h", "uapi/drm/*.h")
_OURS = re.compile(r"(drm_(ioctl_)?)?vnpu_", re.IGNORECASE)


def _expressions(tree: dict[str, Any]) -> Iterator[str]:
    for declaration in tree["inner"]:
        members = [member for member in declaration.get("inner", []) if "name" in member]
        if declaration["kind"] == "EnumDecl":
            yield from (member["name"] for member in members if _OURS.match(member["name"]))
        elif declaration.get("completeDefinition") and _OURS.match(declaration.get("name", "")):
            record = f"{declaration['tagUsed']} {declaration['name']}"
            yield f"sizeof({record})"
            for member in members:
                if member["kind"].endswith("FieldDecl"):
                    yield f"offsetof({record}, {member['name']})"


def describe(includes: Path = host.ROOT / "include") -> str:
    headers = sorted(path for pattern in _HEADERS for path in includes.glob(pattern))
    source = "".join(f"#include <{path.relative_to(includes)}>\n" for path in headers)
    drm = output(["pkg-config", "--cflags", "libdrm"]).split()
    with tempfile.TemporaryDirectory() as name:
        probe = Path(name) / "probe.c"

        def clang(*options: str) -> str:
            command = [host.llvm("clang"), f"-I{includes}", *drm, *options, probe.name]
            return output(command, cwd=probe.parent)

        probe.write_text(source)
        macros = re.findall(r"^#define (\S+) (.+)", clang("-E", "-dM"), re.MULTILINE)
        tree = json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json"))
        calls = (f'printf("{it} = %lld\\n", (long long){it});' for it in _expressions(tree))
        body = "\n".join(calls)
        probe.write_text(f"#include <stddef.h>\n#include <stdio.h>\n{source}int main() {{{body}}}")
        clang("-o", "probe")
        lines = output([probe.with_suffix("")]).splitlines()
    lines += [f"{macro} = {text}" for macro, text in macros if _OURS.match(macro)]
    return "\n".join(["# SPDX-License-Identifier: MIT", *sorted(lines), ""])


def differences(includes: Path = host.ROOT / "include") -> str:
    """Returns what differs from the baseline. An addition counts, so that it gets recorded."""
    try:
        current = describe(includes).splitlines()
    except Error as error:
        return str(error)
    changes = difflib.unified_diff(BASELINE.read_text().splitlines(), current, lineterm="", n=0)
    text = "\n".join(line for line in changes if not line.startswith(("@@", "---", "+++")))
    return text and (
        f"{text}\nA public number has changed. If programs and files made with the old headers"
        " still work, record it with `make abi-baseline`."
    )
