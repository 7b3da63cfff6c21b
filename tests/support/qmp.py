# SPDX-License-Identifier: MIT
"""A QMP client, and waiting for what a machine does in its own time."""

import json
import time

import pytest

PATIENCE = 120


class QmpError(Exception):
    pass


class Qmp:
    def __init__(self, connection):
        connection.settimeout(PATIENCE)
        self._connection = connection
        # Only for reading: a write to a text file drops what it has read ahead.
        self._stream = connection.makefile()
        self._events = []
        self._receive()
        self("qmp_capabilities")

    def _receive(self):
        message = json.loads(self._stream.readline())
        if "event" in message:
            self._events.append(message["event"])
        return message

    def __call__(self, command, **arguments):
        self._connection.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        while "event" in (reply := self._receive()):
            pass
        if "error" in reply:
            raise QmpError(reply["error"]["desc"])
        return reply["return"]

    def wait_for(self, event):
        while event not in self._events:
            self._receive()
        self._events.remove(event)

    def inject(self, fault, device="vnpu0"):
        self("qom-set", path=device, property="inject", value=fault)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail("the condition never came true")
        time.sleep(0.01)
    return result
