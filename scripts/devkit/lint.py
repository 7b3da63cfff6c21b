# SPDX-License-Identifier: MIT
"""Checks the format, style and types of the sources. Every warning is an error."""

import functools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from devkit import abi, build, cache, host, kmod
from devkit.process import Command, Error, attempt, say
from devkit.setup import apt, kernel, onnxruntime_headers, packages, qemu
from devkit.tidy import Tidy

# A title, and a function that returns its findings.
Check = tuple[str, Callable[[], str]]

_TOP = (".ci", "firmware", "include", "kmod", "qemu-device", "samples", "scripts", "tests", "umd")
_C_FAMILY = (".c", ".cpp", ".h", ".hpp")
_PYTHON = (".py", ".pyi")
_KERNEL_STYLE = ("kmod", "include/uapi", "samples/driver")
_QEMU_STYLE = ("qemu-device/pci",)


def _sources(paths: list[str]) -> list[Path]:
    """Returns the files at or below these paths, relative to the top of the checkout."""
    found: set[Path] = set()
    for path in (Path(name).resolve() for name in paths):
        if not (path.exists() and path.is_relative_to(host.ROOT)):
            raise Error(f"{path} is not part of this checkout")
        found.update(path.rglob("*") if path.is_dir() else [path])
    relative = (path.relative_to(host.ROOT) for path in found if path.is_file())
    return sorted(path for path in relative if path.parts[0] in _TOP)


def _under(path: Path, folders: tuple[str, ...]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _interpreter(path: Path) -> str:
    with (host.ROOT / path).open("rb") as file:
        line = file.readline(200)
    return line.decode(errors="replace").strip() if line.startswith(b"#!") else ""


def _tool(title: str, command: Command) -> Check:
    def findings() -> str:
        result = attempt(command, cwd=host.ROOT)
        text = result.stdout + result.stderr
        return (text or f"status {result.returncode}") if result.returncode else ""

    return title, findings


def _cpp_checks(files: list[Path], *, whole_tree: bool) -> Iterator[Check]:
    ours = [
        path
        for path in files
        if path.suffix in (*_C_FAMILY, ".js") and not _under(path, _KERNEL_STYLE + _QEMU_STYLE)
    ]
    if ours:
        yield _tool("clang-format", [host.llvm("clang-format"), "--dry-run", "-Werror", *ours])
    units = [path for path in ours if path.suffix in (".c", ".cpp")]
    if units:
        build.configure(with_tests=True)
        if not onnxruntime_headers.find():
            units = [path for path in units if not path.is_relative_to("umd/frontends/onnxruntime")]
        # Some sources include headers that the build generates.
        build.targets(["all" if whole_tree else "build.ninja"])
        tidy = Tidy([host.ROOT / path for path in units])
        for batch in tidy.batches():
            folder = Path(os.path.commonpath(batch)).relative_to(host.ROOT)
            yield f"clang-tidy and GCC in {folder}", functools.partial(tidy.check, batch)


def _abi_checks(files: list[Path]) -> Iterator[Check]:
    if any(abi.is_input(path) for path in files):
        yield "the ABI", abi.check


def _checkpatch(headers: Path) -> Path:
    if (own := headers / "scripts/checkpatch.pl").exists():
        return own
    names = ("checkpatch.pl", "const_structs.checkpatch", "spelling.txt")
    members = [f"scripts/{name}" for name in names]
    folder = cache.entry(
        f"checkpatch-{kernel.SERIES}", lambda folder: kernel.unpack_source(folder, *members)
    )
    return folder / members[0]


def _kernel_checks(files: list[Path]) -> Iterator[Check]:
    sources = [path for path in files if _under(path, _KERNEL_STYLE)]
    if not sources:
        return
    headers = kernel.chosen().headers
    yield "sparse and W=1", functools.partial(kmod.analyse, headers)
    checkpatch = ["perl", str(_checkpatch(headers)), "--strict", "--no-tree", "--quiet"]
    for path in sources:
        if path.suffix in _C_FAMILY or path.name == "Kconfig":
            yield _tool(f"checkpatch {path}", [*checkpatch, "--show-types", "--file", path])


def _qemu_checks(files: list[Path]) -> Iterator[Check]:
    sources = [path for path in files if _under(path, _QEMU_STYLE) and path.suffix in _C_FAMILY]
    if sources:
        checkpatch = qemu.source() / "scripts/checkpatch.pl"
        command: Command = ["perl", checkpatch, "--no-tree", "--strict", "-q", "--file", *sources]
        yield _tool("QEMU's checkpatch", command)


def _script_checks(files: list[Path]) -> Iterator[Check]:
    shell = [path for path in files if path.suffix == ".sh" or _interpreter(path).endswith("sh")]
    if shell:
        yield _tool("shellcheck", ["shellcheck", *shell])
    python = [path for path in files if path.suffix in _PYTHON or "python" in _interpreter(path)]
    if python:
        tools = packages.python_environment("lint")
        yield _tool("ruff check", [tools / "ruff", "check", *python])
        yield _tool("ruff format", [tools / "ruff", "format", "--diff", *python])
        if typed := [path for path in python if not path.is_relative_to("tests")]:
            yield _tool("mypy", [tools / "mypy", *typed])


def check(paths: list[str]) -> bool:
    """Checks these files and folders, or the whole tree. Returns whether they are clean."""
    apt.install(packages.to_build() + packages.for_frontends() + packages.to_lint())
    files = _sources(paths or [os.fspath(host.ROOT / top) for top in _TOP])
    checks = [
        *_script_checks(files),
        *_kernel_checks(files),
        *_qemu_checks(files),
        *_abi_checks(files),
        *_cpp_checks(files, whole_tree=not paths),
    ]
    say(f"making {len(checks)} checks")
    failed = []
    pool = ThreadPoolExecutor(host.jobs())
    try:
        titles = {pool.submit(findings): title for title, findings in checks}
        for done, future in enumerate(as_completed(titles), 1):
            if text := future.result():
                print(f"--- {titles[future]}\n{text.rstrip()}", flush=True)
                failed.append(titles[future])
            if done % 25 == 0:
                say(f"{done} of {len(checks)} checks made")
    finally:
        pool.shutdown(cancel_futures=True)
    say(f"lint failed: {', '.join(sorted(set(failed)))}" if failed else "lint is clean")
    return not failed
