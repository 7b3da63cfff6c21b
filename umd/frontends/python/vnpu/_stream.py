# SPDX-License-Identifier: MIT
"""Streams and events."""

from typing import Literal

from vnpu import _native
from vnpu._context import Context, Place, context_of, wait
from vnpu._errors import choose

_PRIORITIES = {"low": -1, "normal": 0, "high": 1}


class _Waitable:
    _native: _native.Stream | _native.Event

    @property
    def done(self) -> bool:
        """Whether the work has finished. Raises its error if it failed."""
        return self._native.synchronize_for(0)

    def synchronize(self, timeout: float | None = None) -> bool:
        """Waits for the work, and returns False if `timeout` seconds pass first."""
        return wait(self._native.synchronize_for, timeout)


class Event(_Waitable):
    """A point in a stream, made by `Stream.record`."""

    _native: _native.Event

    def __init__(self, stream: "Stream", *, timing: bool = False) -> None:
        self._native = _native.Event(stream._native, timing)

    def seconds_since(self, start: "Event") -> float:
        """Waits for two events with `timing`, and returns the device's time between them."""
        start.synchronize()
        self.synchronize()
        return self._native.nanoseconds_since(start._native) / 1e9


class Stream(_Waitable):
    """Runs its work in order. Different streams are unordered, except by events."""

    _native: _native.Stream

    def __init__(
        self, device: Place = 0, *, priority: Literal["low", "normal", "high"] = "normal"
    ) -> None:
        self.context = context_of(device)
        self._native = self.context._create_stream(choose("priority", priority, _PRIORITIES))

    def record(self, *, timing: bool = False) -> Event:
        """Returns an event that completes with the work queued so far."""
        return Event(self, timing=timing)

    def wait(self, event: Event) -> None:
        """Makes later work wait for an event of any context. The caller does not wait."""
        self._native.wait(event._native)


def queue_for(context: Context, stream: Stream | None) -> _native.Stream:
    if stream is None:
        return context._default_stream
    context._check_owns(stream.context, "the stream")
    return stream._native
