# SPDX-License-Identifier: MIT
"""Lets the runs of one ctest share a virtual machine.

Each run is a process of its own, so the first one leaves a keeper behind, which owns the machine.
A run sends it a script and its standard output, and gets a status back. The keeper ends with its
machine or with ctest, and the run after that boots a new one.
"""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import BinaryIO, NoReturn

from devkit import cache, host
from devkit.process import Error, dies_with_us
from devkit.testing import reports

# Below ctest's limit, so that a hung guest still shows its kernel log.
_SECONDS_A_RUN = 1770
_END = b"end of the run, with status "
_LARGEST_MESSAGE = 1 << 16


def _address(vm_options: list[str]) -> Path:
    # A socket's own path may have only 107 bytes.
    folder = os.open(reports.folder_of(host.BUILD), os.O_PATH)
    # A later ctest may get the same process ID.
    started = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[19]
    return Path(f"/proc/self/fd/{folder}/machine-{cache.digest(os.getppid(), started, vm_options)}")


def _relay(
    machine: "subprocess.Popen[bytes]", script: str, screen: BinaryIO, *, is_last: bool
) -> int:
    assert machine.stdin
    assert machine.stdout
    ending = "exit" if is_last else f"echo {_END.decode()}$?"
    with contextlib.suppress(BrokenPipeError):
        os.write(machine.stdin.fileno(), os.fsencode(f"({script}) </dev/null 2>&1; {ending}\n"))
    for line in machine.stdout:
        text, is_over, status = line.partition(_END)
        screen.write(text)
        if is_over:
            return int(status)
    return machine.wait() or int(not is_last)


def _serve(listener: socket.socket, address: Path, vm_options: list[str], ctest: int) -> None:
    machine = subprocess.Popen(
        [host.ROOT / "scripts/vnpu-vm", *vm_options, "--", "sh"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=dies_with_us(),
    )

    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_ctest() -> NoReturn:
        select.select([ctest], [], [])
        address.unlink()
        os._exit(1)

    threading.Thread(target=end_with_ctest, daemon=True).start()
    # This is how vnpu-vm's own time-out reaches it.
    signal.signal(signal.SIGALRM, lambda *_: machine.send_signal(signal.SIGALRM))
    while machine.returncode is None:
        with listener.accept()[0] as client:
            request, (output,), _, _ = socket.recv_fds(client, _LARGEST_MESSAGE, 1)
            script, is_last = json.loads(request)
            signal.alarm(_SECONDS_A_RUN)
            with os.fdopen(output, "wb", buffering=0) as screen:
                status = _relay(machine, script, screen, is_last=is_last)
            signal.alarm(0)
            if machine.returncode is not None:
                address.unlink()
            client.send(str(status).encode())


def _start_keeper(address: Path, vm_options: list[str]) -> None:
    ctest = os.pidfd_open(os.getppid())
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(address))
        address.chmod(0o600)
        listener.listen()
        if os.fork():
            return
        try:
            # ctest waits for all who hold a test's output.
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nothing, stream)
            _serve(listener, address, vm_options, ctest)
        finally:
            # After any surprise the socket stays, so that the later runs and the shutdown fail too.
            os._exit(0)


def _ask(address: Path, script: str, *, is_last: bool) -> int:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as keeper:
        keeper.connect(str(address))
        socket.send_fds(keeper, [json.dumps([script, is_last]).encode()], [sys.stdout.fileno()])
        if status := keeper.recv(_LARGEST_MESSAGE):
            return int(status)
    raise Error("the machine's keeper has died")


def run(vm_options: list[str], script: str) -> int:
    """Runs a script in the machine with these options, and returns its status."""
    address = _address(vm_options)
    if not address.exists():
        _start_keeper(address, vm_options)
    return _ask(address, script, is_last=False)


def shut_down(vm_options: list[str], script: str) -> int:
    """Runs a last script, if the machine is up, and returns the status of vnpu-vm."""
    address = _address(vm_options)
    return _ask(address, script, is_last=True) if address.exists() else 0
