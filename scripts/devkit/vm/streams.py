# SPDX-License-Identifier: MIT
"""Connects the caller's standard streams, and terminal, to the command in the guest."""

import contextlib
import fcntl
import os
import select
import signal
import sys
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterator

from devkit.vm import request
from devkit.vm.channel import Channel, Kind
from devkit.vm.ending import Stopper

_STDIN, _STDOUT, _STDERR = range(3)
_CONTROL_C = b"\x03"
_CONTROL_BRACKET = b"\x1d"
_INPUT_CHUNK = 32000


def _has_terminal() -> bool:
    # One terminal in the guest would mix the streams, so it takes all three to be ours.
    if not all(os.isatty(fd) for fd in (_STDIN, _STDOUT, _STDERR)):
        return False
    try:
        return os.tcgetpgrp(_STDIN) == os.getpgrp()
    except OSError:
        return True


def _window_size() -> bytes:
    return fcntl.ioctl(_STDIN, termios.TIOCGWINSZ, bytes(8))


@contextlib.contextmanager
def _raw_terminal(interrupt_key: bytes) -> Iterator[None]:
    """Passes every key to the guest, but one that still interrupts us."""
    saved = termios.tcgetattr(_STDIN)
    try:
        tty.setraw(_STDIN, termios.TCSANOW)
        mode = termios.tcgetattr(_STDIN)
        mode[tty.LFLAG] |= termios.ISIG
        mode[tty.CC][termios.VINTR] = interrupt_key
        mode[tty.CC][termios.VQUIT] = mode[tty.CC][termios.VSUSP] = b"\0"
        termios.tcsetattr(_STDIN, termios.TCSANOW, mode)
        yield
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(_STDIN, termios.TCSANOW, saved)


def _read_input() -> bytes:
    while True:
        try:
            return os.read(_STDIN, _INPUT_CHUNK)
        except BlockingIOError:
            select.select([_STDIN], [], [])
        except OSError:
            return b""


def _write_all(fd: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(fd, data) :]
        except BlockingIOError:
            select.select([], [fd], [])


def in_background(work: Callable[[], None]) -> None:
    def until_the_guest_is_gone() -> None:
        with contextlib.suppress(OSError):
            work()

    threading.Thread(target=until_the_guest_is_gone, daemon=True).start()


def relay(channel: Channel, stopper: Stopper, command: list[str]) -> int | None:
    """Returns the command's exit status, or None if the channel closes before it comes."""
    has_terminal = _has_terminal()
    input_ended = threading.Event()

    def send_input() -> None:
        while data := _read_input():
            channel.send(Kind.INPUT, data)
        input_ended.set()
        channel.send(Kind.INPUT)

    def send_size() -> None:
        channel.send(Kind.RESIZE, _window_size())

    # In the background, reading the terminal then ends the input, rather than stopping us.
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    is_first_boot = True
    with contextlib.ExitStack() as cleanup:
        while message := channel.receive():
            kind, payload = message
            if kind == Kind.EXIT:
                # A network file system reports a full disk when the file is closed.
                os.close(os.dup(_STDOUT))
                return payload[0]
            if kind != Kind.READY:
                try:
                    _write_all(_STDOUT if kind == Kind.OUTPUT else _STDERR, payload)
                except OSError as error:
                    stopper.stop(error)
                continue
            clock = (Kind.CLOCK, time.time_ns().to_bytes(8, sys.byteorder))
            channel.send_all([(Kind.TOKEN, payload), clock])
            start = (Kind.START, _window_size() if has_terminal else b"")
            channel.send_all([*request.describe(command), start])
            stopper.command_runs = True
            if input_ended.is_set():
                channel.send(Kind.INPUT)
            if is_first_boot:
                is_first_boot = False
                if has_terminal:
                    key = _CONTROL_C if command else _CONTROL_BRACKET
                    cleanup.enter_context(_raw_terminal(key))
                    signal.signal(signal.SIGWINCH, lambda *_: in_background(send_size))
                in_background(send_input)
    return None
