# SPDX-License-Identifier: MIT
"""One run of the virtual machine, from QEMU's start to the exit status."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from devkit import host
from devkit.process import Error, dies_with_us
from devkit.vm import initramfs, machine, share, streams
from devkit.vm.channel import Channel
from devkit.vm.console import Console
from devkit.vm.ending import Signalled, Stopper, raise_on_signals
from devkit.vm.log import open_log
from devkit.vm.options import Options, parse
from devkit.vm.parts import FIRMWARE_SYMBOLS, Parts

TIMED_OUT = 124
FAILED = 125


def _say(message: str) -> None:
    print(f"vnpu-vm: {message}", file=sys.stderr, flush=True)


def _fail(console: Console, status: int, cause: str) -> int:
    sys.stderr.buffer.write(b"".join(line + b"\n" for line in console.lines))
    _say(cause)
    return status


def _say_how_to_attach(gdb: str, symbols: Path, stub: Path) -> None:
    program = [str(symbols)] if symbols.exists() else []
    _say("to attach: " + shlex.join([gdb, *program, "-ex", f"target remote {stub}"]))


def _offer_gdb(parts: Parts, cleanup: ExitStack) -> Path:
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="vnpu-vm-"))) / "gdb"
    _say_how_to_attach("gdb", parts.kernel_symbols, path)
    return path


def _claim_socket(path: Path, cleanup: ExitStack) -> None:
    # QEMU would delete whatever has that name.
    if path.exists() and not path.is_socket():
        raise Error(f"cannot listen on {path}: it exists and is not a socket")
    cleanup.callback(path.unlink, missing_ok=True)


def _run(options: Options, parts: Parts, cleanup: ExitStack) -> int:
    log = cleanup.enter_context(open_log(options.log, options, parts)) if options.log else None
    gdb_socket = _offer_gdb(parts, cleanup) if options.gdb else None
    if options.qmp:
        _claim_socket(options.qmp, cleanup)
    if options.gdb_device:
        _claim_socket(options.gdb_device, cleanup)
        _say_how_to_attach("gdb-multiarch", FIRMWARE_SYMBOLS, options.gdb_device.absolute())
    our_console, their_console = socket.socketpair()
    our_channel, their_channel = socket.socketpair()
    our_button, their_button = socket.socketpair()
    files = share.Server(parts)
    with ExitStack() as for_qemu:
        archive = os.fdopen(os.memfd_create("initramfs"), "wb")
        ends = (archive, their_console, their_channel, their_button, files.mailbox, files.doorbell)
        for end in ends:
            for_qemu.callback(end.close)
        archive.write(initramfs.build(options, parts))
        archive.flush()
        inherited = [end.fileno() for end in ends]
        qemu = subprocess.Popen(
            machine.command_line(options, parts, machine.Descriptors(*inherited), gdb_socket),
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            pass_fds=inherited,
            process_group=0,
            preexec_fn=dies_with_us(signal.SIGKILL),
        )

    channel = Channel(our_channel)
    # A debugger's user wants to look at a dead kernel.
    console = Console(our_console, log, on_death=(lambda: None) if options.gdb else channel.hang_up)
    try:
        try:
            with Stopper(our_button, options.timeout) as stopper:
                status = streams.relay(channel, stopper, is_shell=not options.command)
        finally:
            # The agent has synced, so a shutdown would only take time.
            qemu.kill()
            qemu.wait()
            console.wait()
            if file_trouble := files.wait():
                _say(file_trouble)
    except Signalled as ending:
        if ending.number != signal.SIGALRM:
            raise
        return _fail(console, TIMED_OUT, f"timed out after {options.timeout:g} s")

    if console.trouble:
        return _fail(console, FAILED, console.trouble)
    if file_trouble:
        return FAILED
    if status is not None:
        return status
    if qemu.returncode not in (0, -signal.SIGKILL):
        return _fail(console, FAILED, f"QEMU failed with status {qemu.returncode}")
    if not options.command:
        return 0
    return _fail(console, FAILED, "the machine stopped before the command ended")


def _parts(options: Options) -> Parts:
    if options.debug_kernel:
        if host.IS_INSTALLED:
            raise Error("--debug-kernel builds a kernel, so it needs scripts/vnpu-vm of a checkout")
        # An installation has none of the build's code.
        from devkit import build

        # No other command builds this kernel, or the module for it.
        build.driver(debug=True, for_gdb=options.gdb)
    return Parts.load(debug_kernel=options.debug_kernel)


def main() -> int:
    # A descriptor that we open must not pass for a standard stream that the caller closed.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    options = parse()
    raise_on_signals()
    try:
        with ExitStack() as cleanup:
            return _run(options, _parts(options), cleanup)
    except Signalled as ending:
        # A shell stops its loop or script only if it sees that the signal ended us.
        signal.signal(ending.number, signal.SIG_DFL)
        signal.raise_signal(ending.number)
        return 128 + ending.number
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (Error, OSError) as error:
        _say(str(error))
        return FAILED
