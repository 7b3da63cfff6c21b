# SPDX-License-Identifier: MIT
"""Messages to and from the guest's agent, scripts/guest/agent/port.h."""

import enum
import socket
import struct
import threading
from collections.abc import Iterable

from devkit.process import Error

_HEADER = struct.Struct("=II")
# What Linux allows an argument or a variable.
_LARGEST_PAYLOAD = 131072


class Kind(enum.IntEnum):
    READY = 1
    START = 2
    INPUT = 3
    RESIZE = 4
    OUTPUT = 5
    ERROR = 6
    EXIT = 7
    CLOCK = 8
    ARGUMENT = 9
    VARIABLE = 10
    DIRECTORY = 11
    NUMBER = 12
    TOKEN = 13


Message = tuple[Kind, bytes]


def encode_number(number: int) -> bytes:
    """Names a command, in a NUMBER message or on the stop button. The machine's own is 0."""
    return struct.pack("=I", number)


class Channel:
    """Any thread may send; one receives."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._reader = connection.makefile("rb")
        self._sending = threading.Lock()

    def send(self, kind: Kind, payload: bytes = b"") -> None:
        self.send_all([(kind, payload)])

    def send_all(self, messages: Iterable[Message]) -> None:
        data = b"".join(_HEADER.pack(kind, len(payload)) + payload for kind, payload in messages)
        with self._sending:
            self._connection.sendall(data)

    def receive(self) -> Message | None:
        """Returns the next message, or None once the channel is closed."""
        try:
            header = self._reader.read(_HEADER.size)
            if len(header) < _HEADER.size:
                return None
            kind, size = _HEADER.unpack(header)
            if kind not in list(Kind) or size > _LARGEST_PAYLOAD:
                raise Error("the guest sent a damaged message")
            payload = self._reader.read(size)
        except ConnectionResetError:
            return None
        return (Kind(kind), payload) if len(payload) == size else None

    def hang_up(self) -> None:
        """Makes `receive` return None."""
        self._connection.shutdown(socket.SHUT_RDWR)
