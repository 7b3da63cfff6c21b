# SPDX-License-Identifier: MIT
"""Runs other programs, and tells the user how they are getting on."""

import ctypes
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]

_PR_SET_PDEATHSIG = 1
_LOG_LINES_ON_FAILURE = 30
_NINJA_STEP = re.compile(r"^\[(\d+/\d+)\]", re.MULTILINE)


class Error(Exception):
    """A failure that its message explains, so that it needs no traceback."""


def say(message: str) -> None:
    print(f"vnpu: {message}", file=sys.stderr, flush=True)


def dies_with_us(how: signal.Signals = signal.SIGTERM) -> Callable[[], None]:
    """Returns a preexec_fn that has the child signalled when we end, even by SIGKILL."""
    prctl = ctypes.CDLL(None).prctl
    parent = os.getpid()

    def arm() -> None:
        prctl(_PR_SET_PDEATHSIG, int(how))
        if os.getppid() != parent:
            os._exit(1)

    return arm


def _environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    # Our own make's variables and job server mean nothing to the builds that we start.
    of_make = ("M", "MAKEFLAGS", "MAKELEVEL", "MFLAGS")
    inherited = {name: value for name, value in os.environ.items() if name not in of_make}
    return {**inherited, **(extra or {})}


def _failure(command: Command, status: int, detail: str = "") -> Error:
    words = shlex.join(map(str, command))
    return Error(f"`{words}` failed with status {status}\n{detail}".rstrip())


def run(command: Command, *, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> None:
    """Runs a command in the user's sight. Its output goes to stderr, like all progress."""
    status = subprocess.call(
        command, cwd=cwd, env=_environment(env), stdout=sys.stderr, preexec_fn=dies_with_us()
    )
    if status:
        raise _failure(command, status)


def attempt(
    command: Command, *, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a command unseen, and leaves its status to the caller. Safe on any thread."""
    return subprocess.run(
        command,
        cwd=cwd,
        env=_environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def output(
    command: Command, *, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> str:
    """Runs a command that must succeed, and returns what it printed."""
    result = attempt(command, cwd=cwd, env=env)
    if result.returncode:
        raise _failure(command, result.returncode, result.stdout + result.stderr)
    return result.stdout


def run_logged(
    title: str, command: Command, cwd: Path, env: Mapping[str, str] | None = None
) -> None:
    """Runs a long command into cwd/vnpu.log, and shows a line of progress now and then."""
    say(title)
    log = cwd / "vnpu.log"
    start = time.monotonic()
    with (
        log.open("w") as sink,
        subprocess.Popen(
            command,
            cwd=cwd,
            env=_environment(env),
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            preexec_fn=dies_with_us(),
        ) as child,
    ):
        while child.returncode is None:
            try:
                child.wait(timeout=15)
            except subprocess.TimeoutExpired:
                text = log.read_text(errors="replace")
                steps = _NINJA_STEP.findall(text) or [len(text.splitlines())]
                say(f"{title}: step {steps[-1]} after {time.monotonic() - start:.0f} s")
    if child.returncode:
        tail = log.read_text(errors="replace").splitlines()[-_LOG_LINES_ON_FAILURE:]
        raise _failure(command, child.returncode, "\n".join([*tail, f"The whole log is {log}"]))
