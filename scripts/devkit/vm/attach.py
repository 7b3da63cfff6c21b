# SPDX-License-Identifier: MIT
"""`vnpu-vm --name` and `--attach`: more commands in a running machine.

The machine's vnpu-vm listens on an abstract socket, so that nothing can be left behind. That has
no permissions, and so each end checks who the other is. A caller talks to it as to the guest's
agent, and is put through to a port of its own.
"""

import contextlib
import errno
import itertools
import os
import select
import socket
import struct
import threading
from collections.abc import Callable
from functools import partial

from devkit.process import Error
from devkit.vm import streams
from devkit.vm.channel import Channel, Kind, Message, encode_number
from devkit.vm.ending import Stopper
from devkit.vm.streams import in_background

MOST_ATTACHED = 16
_DESCRIPTION = (Kind.ARGUMENT, Kind.VARIABLE, Kind.DIRECTORY)
_REFUSED = 125
_SECONDS_FOR_LAST_OUTPUT = 10


def address_of(name: str) -> str:
    return f"\0vnpu-vm/{os.geteuid()}/{name}"


def _is_ours(connection: socket.socket) -> bool:
    credentials = struct.Struct("=iII")
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size)
    return bool(credentials.unpack(peer)[1] == os.geteuid())


def claim(name: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(address_of(name))
    except OSError as error:
        listener.close()
        if error.errno != errno.EADDRINUSE:
            raise
        raise Error(f"a machine named {name} is running already") from None
    listener.listen()
    return listener


def run(name: str, command: list[str], timeout: float | None) -> int:
    """Runs a command or a shell in a machine, and returns its status."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(address_of(name))
        except ConnectionRefusedError:
            raise Error(f"you have no machine named {name}; start one with --name") from None
        if not _is_ours(connection):
            raise Error(f"another user has taken the name {name}")
        with Stopper(partial(connection.shutdown, socket.SHUT_WR), timeout) as stopper:
            status = streams.relay(Channel(connection), stopper, command)
    if status is None:
        raise Error("the machine stopped before the command ended")
    return status


class _Call:
    """A caller whose command has a port."""

    def __init__(self, connection: socket.socket, caller: Channel, port: Channel) -> None:
        self.caller = caller
        self.has_ended = False
        self._connection = connection
        self._input = threading.Thread(target=self._pass_input, args=(port,), daemon=True)

    def _pass_input(self, port: Channel) -> None:
        with contextlib.suppress(OSError, Error):
            while message := self.caller.receive():
                if message[0] in (Kind.INPUT, Kind.RESIZE):
                    port.send(*message)

    def start(self) -> None:
        self._input.start()

    def wait_for_hang_up(self) -> None:
        """Sees it even behind input that the command does not read."""
        watch = select.poll()
        watch.register(self._connection, select.POLLRDHUP)
        watch.poll()

    def close(self) -> None:
        self.has_ended = True
        self.caller.hang_up()
        self._input.join()


class Switchboard:
    def __init__(
        self, listener: socket.socket, ports: list[Channel], press: Callable[[int], object]
    ) -> None:
        """`press` kills the command of a number."""
        self._press = press
        self._numbers = itertools.count(1)
        self._changed = threading.Condition()
        # Each with the token that its next request must start with.
        self._free: dict[Channel, bytes] = {}
        self._calls: dict[Channel, _Call] = {}
        for port in ports:
            in_background(partial(self._pass_output, port))
        in_background(partial(self._accept, listener))

    def _accept(self, listener: socket.socket) -> None:
        while True:
            connection = listener.accept()[0]
            if _is_ours(connection):
                in_background(partial(self._put_through, connection))
            else:
                connection.close()

    def _pass_output(self, port: Channel) -> None:
        while message := port.receive():
            with self._changed:
                if message[0] == Kind.READY:
                    self._free.pop(port, None)
                call = self._calls.get(port)
            if message[0] == Kind.READY:
                # The command has ended, or the guest has booted again.
                self._release(port, call, token=message[1])
            elif call:
                call.has_ended = message[0] == Kind.EXIT
                with contextlib.suppress(OSError):
                    call.caller.send(*message)

    def _release(self, port: Channel, call: _Call | None, token: bytes) -> None:
        if call:
            call.close()
        with self._changed:
            self._calls.pop(port, None)
            self._free[port] = token
            self._changed.notify_all()

    def wait_for_callers(self) -> None:
        """Lets them have the last output of the commands that ended with the machine's."""
        with self._changed:
            self._changed.wait_for(lambda: not self._calls, _SECONDS_FOR_LAST_OUTPUT)

    def _is_full(self) -> bool:
        return sum(not call.has_ended for call in self._calls.values()) == MOST_ATTACHED

    def _put_through(self, connection: socket.socket) -> None:
        caller = Channel(connection)
        with self._changed:
            # Until the guest has booted, the caller can give up without a command to stop.
            self._changed.wait_for(lambda: self._free or self._is_full())
        caller.send(Kind.READY)
        number = next(self._numbers)
        request: list[Message] = [(Kind.NUMBER, encode_number(number))]
        while (message := caller.receive()) and message[0] != Kind.START:
            if message[0] in _DESCRIPTION:
                request.append(message)
        if not message:
            return

        with self._changed:
            self._changed.wait_for(lambda: self._free or self._is_full())
            if not self._free:
                refusal = f"vnpu-vm: a machine takes {MOST_ATTACHED} attached commands at a time\n"
                caller.send_all([(Kind.ERROR, refusal.encode()), (Kind.EXIT, bytes([_REFUSED]))])
                return
            port, token = self._free.popitem()
            port.send_all([(Kind.TOKEN, token), *request, message])
            call = self._calls[port] = _Call(connection, caller, port)
            call.start()
        call.wait_for_hang_up()
        if not call.has_ended:
            self._press(number)
