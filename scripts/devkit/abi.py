# SPDX-License-Identifier: MIT
"""Holds the public C headers to their recorded ABI, and their structures to the rules for growing.

The record has a line for each macro, enumerator, typedef, structure, field and exported function:
of the libraries, the hardware, the firmware and the ioctls. It is read from the headers and from
the libraries' exports.map, so nothing has to be built. The linker holds each library to its map.
"""

import difflib
import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devkit import cache, host
from devkit.process import Error, output, say
from devkit.setup import apt, packages

RECORD = Path("include/abi.txt")
GUIDE = Path("Documentation/programming-guide.md")
_OURS = re.compile(r"(drm_(ioctl_)?)?vnpu_", re.IGNORECASE)
_Node = dict[str, Any]


@dataclass(frozen=True)
class _Field:
    name: str
    type: str
    offset: int
    size: int


@dataclass(frozen=True)
class _Structure:
    size: int
    fields: list[_Field]


def is_input(path: Path) -> bool:
    """Says whether the check reads a file, which is given from the tree's root."""
    return path.is_relative_to("include") or path.name == "exports.map" or path == GUIDE


def _library_headers(root: Path) -> list[Path]:
    top = root / "include/vnpu"
    others = (top / "hw", top / "kernel")
    return sorted(path for path in top.rglob("*.h") if not any(map(path.is_relative_to, others)))


def _exports(root: Path) -> dict[str, str]:
    """Returns the version of each exported function."""
    return {
        name: version
        for path in (root / "umd").rglob("exports.map")
        for version, body in re.findall(r"^(VNPU\S+) \{(.*?)^\}", path.read_text(), re.M | re.S)
        for name in re.findall(r"(\S+);", body.partition("local:")[0])
    }


def _members(node: _Node, *kinds: str) -> list[_Node]:
    return [inner for inner in node.get("inner", []) if inner["kind"] in kinds and "name" in inner]


def _type_of(node: _Node) -> str:
    # The fields of an anonymous union have no type of their own in the tree.
    return str(node.get("type", {}).get("qualType", "in a union"))


class _Headers:
    """What the compiler makes of the public C headers."""

    def __init__(self, root: Path) -> None:
        includes = root / "include"
        patterns = ("vnpu/hw/*.h", "vnpu/kernel/abi.h", "uapi/drm/*.h")
        paths = _library_headers(root) + sorted(p for it in patterns for p in includes.glob(it))
        self._source = "".join(f"#include <{path.relative_to(includes)}>\n" for path in paths)
        self._flags = [f"-I{includes}", *output(["pkg-config", "--cflags", "libdrm"]).split()]

        defined = re.findall(r"^#define (\S+) (.+)", self._clang("", "-E", "-dM"), re.MULTILINE)
        self.macros = {name: text for name, text in defined if _OURS.match(name)}
        self._tree = json.loads(self._clang("", "-fsyntax-only", "-Xclang", "-ast-dump=json"))
        self.typedefs = {node["name"]: _type_of(node) for node in self._ours("TypedefDecl")}
        self.functions = {
            node["name"]: _type_of(node)
            for node in self._ours("FunctionDecl")
            if any(inner["kind"] == "VisibilityAttr" for inner in node.get("inner", []))
        }
        enumerators = [
            member["name"]
            for node in self._tree["inner"]
            for member in _members(node, "EnumConstantDecl")
            if _OURS.match(member["name"])
        ]
        records = {
            f"{node['tagUsed']} {node['name']}": _members(node, "FieldDecl", "IndirectFieldDecl")
            for node in self._ours("RecordDecl")
            if node.get("completeDefinition")
        }

        expressions = enumerators.copy()
        for record, fields in records.items():
            expressions.append(f"sizeof({record})")
            for field in fields:
                is_flexible = _type_of(field).endswith("[]")
                expressions.append(f"offsetof({record}, {field['name']})")
                expressions.append("0" if is_flexible else f"sizeof(({record}*)0)->{field['name']}")
        values = self._evaluate(expressions)
        self.enumerators = {name: next(values) for name in enumerators}
        self.structures = {
            record.split()[1]: _Structure(
                next(values),
                [_Field(it["name"], _type_of(it), next(values), next(values)) for it in fields],
            )
            for record, fields in records.items()
        }

    def _ours(self, kind: str) -> list[_Node]:
        return [node for node in _members(self._tree, kind) if _OURS.match(node["name"])]

    def _clang(self, code: str, *options: str | Path) -> str:
        with tempfile.NamedTemporaryFile("w", suffix=".c") as probe:
            probe.write(self._source + code)
            probe.flush()
            return output([host.llvm("clang"), *self._flags, *options, probe.name])

    def _evaluate(self, expressions: list[str]) -> Iterator[int]:
        calls = "\n".join(f'printf("%lld\\n", (long long)({it}));' for it in expressions)
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / "probe"
            code = f"#include <stddef.h>\n#include <stdio.h>\nint main(void) {{{calls}}}\n"
            self._clang(code, "-o", program)
            return map(int, output([program]).split())


def _describe(headers: _Headers, exports: dict[str, str]) -> list[str]:
    # A table such as VNPU_TENSOR_OPS(X) gets a line for each row, so that a new row changes none.
    lines = [
        f"macro {name} = {row}"
        for name, text in headers.macros.items()
        for row in re.split(r" (?=X\()", text)
    ]
    lines += [f"enumerator {name} = {value}" for name, value in headers.enumerators.items()]
    lines += [f"typedef {name} = {text}" for name, text in headers.typedefs.items()]
    lines += [
        f"function {name}@{exports.get(name)}: {text}" for name, text in headers.functions.items()
    ]
    lines.sort()
    for name, structure in sorted(headers.structures.items()):
        lines.append(f"structure {name}: {structure.size} bytes")
        lines += [f"field {name}.{it.name} at {it.offset}: {it.type}" for it in structure.fields]
    return ["# SPDX-License-Identifier: MIT", "# Written by `make abi-baseline`.", *lines]


def _export_faults(headers: _Headers, exports: dict[str, str]) -> Iterator[str]:
    for name in sorted(exports.keys() - headers.functions.keys()):
        yield f"{name} is in an exports.map, but no public header declares it with VNPU_API"
    for name in sorted(headers.functions.keys() - exports.keys()):
        yield f"{name} is declared with VNPU_API, but is in no version of an exports.map"


def _growth_faults(root: Path, headers: _Headers) -> Iterator[str]:
    text = "".join(path.read_text() for path in _library_headers(root))
    names = set(re.findall(r"^(?:typedef )?(?:struct|union) (\w+) \{", text, re.MULTILINE))
    for name, definition in headers.typedefs.items():
        if definition == f"struct {name}" and name not in headers.structures:
            yield f"{name} needs a tag of the same name, so that its layout is recorded"
    structures = {name: headers.structures[name] for name in sorted(names)}
    sized = [
        name
        for name, structure in structures.items()
        if structure.fields[0] == _Field("struct_size", "uint32_t", 0, 4)
    ]
    section = (root / GUIDE).read_text().partition("### Closed structures")[2].partition("\n#")[0]
    closed = set(re.findall(r"^\| `(vnpu_\w+)` \|", section, re.MULTILINE))

    for name in sorted(names - closed - set(sized)):
        yield (
            f"{name} cannot grow. Begin it with `uint32_t struct_size`, or, if it is a plain value,"
            f" say how it is extended under 'Closed structures' in {GUIDE}"
        )
    for name in sorted(closed - (names - set(sized))):
        yield f"{GUIDE} lists {name}, which is no closed structure"
    users = headers.functions | headers.typedefs
    users |= {f"{name}.{it.name}": it.type for name in structures for it in structures[name].fields}
    for name in sized:
        # A caller leaves padding unset, so a field that came to lie there would read rubbish.
        if sum(field.size for field in structures[name].fields) < structures[name].size:
            yield f"{name} has padding; fill it with a `reserved` field"
        for user, written in users.items():
            if user != name and re.search(rf"\b{name}\b(?! \*)", written):
                yield f"{user} holds {name} by value, so that it could not grow; use a pointer"


def _faults(root: Path, headers: _Headers, exports: dict[str, str]) -> list[str]:
    return [*_export_faults(headers, exports), *_growth_faults(root, headers)]


def check(root: Path = host.ROOT) -> str:
    """Returns what breaks a rule or differs from the record. An addition counts too."""
    try:
        headers = _Headers(root)
    except Error as error:
        return str(error)
    exports = _exports(root)
    findings = _faults(root, headers, exports)
    recorded = (root / RECORD).read_text().splitlines()
    changes = difflib.unified_diff(recorded, _describe(headers, exports), lineterm="", n=0)
    if changed := [line for line in changes if not line.startswith(("@@", "---", "+++"))]:
        findings += changed
        findings.append(
            "The ABI has changed. If programs and files made with the old headers still work,"
            " record it with `make abi-baseline`."
        )
    return "\n".join(findings)


def describe(root: Path = host.ROOT) -> str:
    """Returns what the record should hold. Raises an error if the headers break a rule."""
    headers, exports = _Headers(root), _exports(root)
    if faults := _faults(root, headers, exports):
        raise Error("\n".join(faults))
    return "\n".join([*_describe(headers, exports), ""])


def record_baselines() -> None:
    apt.install(packages.to_build())
    cache.update_file(host.ROOT / RECORD, describe().encode())
    say(f"recorded {RECORD}")
