# SPDX-License-Identifier: MIT
"""One run of the virtual machine, from QEMU's start to the exit status."""

import dataclasses
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from devkit import host
from devkit.process import Error, dies_with_us
from devkit.vm import attach, debugger, initramfs, machine, share, stock, streams
from devkit.vm.channel import Channel, encode_number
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


def _claim_socket(path: Path, cleanup: ExitStack) -> None:
    # QEMU would delete whatever has that name.
    if path.exists() and not path.is_socket():
        raise Error(f"cannot listen on {path}: it exists and is not a socket")
    cleanup.callback(path.unlink, missing_ok=True)


def _start_qemu(
    options: Options,
    parts: Parts,
    files: share.Server,
    ends: list[socket.socket],
    cleanup: ExitStack,
) -> "subprocess.Popen[bytes]":
    """Takes over `ends`: the console's, and then one for each of the agent's ports."""
    gdb = debugger.KernelDebugger(options, parts, cleanup) if options.gdb else None
    if gdb:
        _say(f"to attach: {gdb.command}")
    if options.qmp:
        _claim_socket(options.qmp, cleanup)
    if options.gdb_device:
        # A vfio-user server looks after its own.
        if not options.qemu:
            _claim_socket(options.gdb_device, cleanup)
        stub = options.gdb_device.absolute()
        _say(f"to attach: {debugger.command_for('gdb-multiarch', FIRMWARE_SYMBOLS, stub)}")

    with ExitStack() as for_qemu:
        archive = os.fdopen(os.memfd_create("initramfs"), "wb")
        inherited: list[BinaryIO | socket.socket] = [archive, files.socket, files.mailbox, *ends]
        for end in inherited:
            for_qemu.callback(end.close)
        console, *ports = (end.fileno() for end in ends)
        archive.write(initramfs.build(options, parts, len(ports), gdb.folder if gdb else None))
        archive.flush()
        connections = machine.Connections(
            initramfs=archive.fileno(),
            console=console,
            ports=ports,
            file_server=files.socket.fileno(),
            mailbox=files.mailbox.fileno(),
            gdb=gdb.stub if gdb else None,
            device_servers=stock.serve_devices(options, cleanup) if options.qemu else [],
        )
        return subprocess.Popen(
            machine.command_line(options, parts, connections),
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            pass_fds=[end.fileno() for end in inherited],
            process_group=0,
            preexec_fn=dies_with_us(signal.SIGKILL),
        )


def _run(options: Options, cleanup: ExitStack) -> int:
    listener = cleanup.enter_context(attach.claim(options.name)) if options.name else None
    parts = _parts(options)
    log = cleanup.enter_context(open_log(options.log, options, parts)) if options.log else None
    # The console, the command's port, the stop button, and the ports of attached commands.
    pairs = [socket.socketpair() for _ in range(3 + (attach.MOST_ATTACHED if listener else 0))]
    our_console, our_channel, button, *spare_ports = (ours for ours, _ in pairs)
    files = share.Server(parts, by_vhost_user=bool(options.qemu))
    qemu = _start_qemu(options, parts, files, [theirs for _, theirs in pairs], cleanup)

    def press(number: int = 0) -> None:
        button.sendall(encode_number(number))

    def end_with_file_server() -> None:
        # A stock QEMU would go on, with its guest waiting for ever.
        files.wait_for_end()
        channel.hang_up()

    channel = Channel(our_channel)
    if options.qemu:
        streams.in_background(end_with_file_server)
    callers = (
        attach.Switchboard(listener, [*map(Channel, spare_ports)], press) if listener else None
    )
    # A debugger's user wants to look at a dead kernel.
    console = Console(our_console, log, on_death=(lambda: None) if options.gdb else channel.hang_up)
    try:
        try:
            with Stopper(press, options.timeout) as stopper:
                status = streams.relay(channel, stopper, options.command)
            if callers and status is not None:
                callers.wait_for_callers()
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
    if host.IS_INSTALLED:
        if options.debug_kernel or options.kernel:
            option = "--kernel" if options.kernel else "--debug-kernel"
            raise Error(f"{option} builds the driver, so it needs scripts/vnpu-vm of a checkout")
    elif options.debug_kernel or options.kernel or options.qemu:
        # An installation has none of the build's code.
        from devkit import build

        return build.machine_for(options)
    return Parts.load()


def _run_attached(options: Options, name: str) -> int:
    try:
        return attach.run(name, options.command, options.timeout)
    except Signalled as ending:
        if ending.number != signal.SIGALRM:
            raise
        _say(f"timed out after {options.timeout:g} s")
        return TIMED_OUT


def main() -> int:
    # A descriptor that we open must not pass for a standard stream that the caller closed.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    options = parse(sys.argv[1:])
    raise_on_signals()
    try:
        if options.attach:
            return _run_attached(options, options.attach)
        if options.qemu:
            stock.require_fit(options.qemu)
        with ExitStack() as cleanup:
            return _run(dataclasses.replace(options, qemu=options.qemu or stock.of_host()), cleanup)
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
