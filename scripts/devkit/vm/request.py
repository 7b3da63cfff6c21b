# SPDX-License-Identifier: MIT
"""Tells the guest's agent what to run, where, and in which environment."""

import os
from pathlib import Path

from devkit import host
from devkit.vm import parts
from devkit.vm.channel import Kind, Message

_SHELL = ("bash", "--norc")
_SHELL_ENVIRONMENT = {"PS1": r"vnpu-vm:\w# ", "HISTFILE": os.devnull}
# These name things that only the host has, or may write.
_HOST_ONLY = ("XDG_RUNTIME_DIR", "MAKEFLAGS", "MFLAGS", "MAKELEVEL")


def _environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _HOST_ONLY}
    environment["TMPDIR"] = "/run/tmp"
    search_path = environment.get("PATH", os.defpath)
    environment["PATH"] = f"{search_path}:/usr/sbin:/sbin"
    # What is in /usr is found anyway, and must not get ahead of the user's virtual environment.
    if host.PREFIX.as_posix() != "/usr":
        for name, folder in {"PATH": parts.PROGRAMS, "PYTHONPATH": parts.PYTHON_PACKAGES}.items():
            environment[name] = ":".join(filter(None, (str(folder), environment.get(name))))
    return environment


def describe(command: list[str]) -> list[Message]:
    """With no command, asks for a shell."""
    environment = _environment() if command else _environment() | _SHELL_ENVIRONMENT
    return [
        *((Kind.ARGUMENT, os.fsencode(word)) for word in command or _SHELL),
        *((Kind.VARIABLE, os.fsencode(f"{name}={text}")) for name, text in environment.items()),
        (Kind.DIRECTORY, bytes(Path.cwd())),
    ]
