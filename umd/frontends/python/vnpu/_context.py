# SPDX-License-Identifier: MIT
"""Devices and contexts."""

import math
import operator
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass

from vnpu import _native
from vnpu._errors import InvalidArgumentError, NotFoundError, unsigned

# Python handles signals only between calls, so Ctrl-C takes at most this long to end a wait.
_WAIT_SLICE_SECONDS = 0.1


def wait(synchronize_for: Callable[[int], bool], timeout: float | None = None) -> bool:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        left = max(0.0, deadline - time.monotonic())
        if synchronize_for(int(min(left, _WAIT_SLICE_SECONDS) * 1e9)):
            return True
        if left <= _WAIT_SLICE_SECONDS:
            return False


@dataclass(frozen=True)
class Device:
    """An NPU, as `devices()` lists it. Sizes are in bytes."""

    index: int
    name: str
    generation: int
    pci_address: str
    firmware_version: str
    tile_count: int
    max_threads_per_block: int
    memory_size: int
    scratchpad_size: int
    extensions: tuple[str, ...]

    @property
    def available_memory(self) -> int:
        """Device memory that no process holds."""
        return _native.available_memory(self.index)


def devices() -> list[Device]:
    """Lists the NPUs. Without any, raises an error that says what is missing."""
    count = _native.device_count()
    return [Device(index, **_native.describe_device(index)) for index in range(count)]


def _find(device: Device | int) -> Device:
    if isinstance(device, Device):
        return device
    found = devices()
    if not 0 <= operator.index(device) < len(found):
        raise NotFoundError(f"there is no device {device}: there are {len(found)}")
    return found[device]


class Context:
    """An address space on one device. A fault ends it, and no other context."""

    def __init__(
        self,
        device: Device | int = 0,
        *,
        memory_limit: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        """`memory_limit` is in bytes, and `time_limit` in seconds for each launch, copy or run.

        Without a `time_limit`, work goes on for as long as it makes progress.
        """
        self.device = _find(device)
        # To the runtime, zero means no limit.
        if any(not (limit is None or 0 < limit < math.inf) for limit in (memory_limit, time_limit)):
            raise InvalidArgumentError("a limit must be positive and finite, or None")
        self._native = _native.Context(
            self.device.index,
            unsigned("the memory limit", memory_limit or 0, 64),
            unsigned("the time limit in nanoseconds", math.ceil((time_limit or 0) * 1e9), 64),
        )
        self._lock = threading.Lock()
        self._streams: weakref.WeakSet[_native.Stream] = weakref.WeakSet()
        self._default_stream = self._create_stream(None)

    @property
    def failed(self) -> bool:
        """Whether a fault has ended the context."""
        return self._native.has_failed()

    @property
    def memory_used(self) -> int:
        """The bytes that `memory_limit` counts."""
        return self._native.memory_used()

    def synchronize(self) -> None:
        """Waits for the work on all of the context's streams."""
        with self._lock:
            streams = list(self._streams)
        for stream in streams:
            wait(stream.synchronize_for)

    def _create_stream(self, priority: int | None) -> _native.Stream:
        stream = _native.Stream(self._native, priority)
        with self._lock:
            self._streams.add(stream)
        return stream

    def _check_owns(self, owner: "Context", what: str) -> None:
        if owner is not self:
            hint = ", which a fault has ended" if owner.failed else ""
            raise InvalidArgumentError(f"{what} belongs to another context{hint}")


# What `device=` takes. A device stands for its default context.
Place = Context | Device | int

_defaults: dict[int, Context] = {}
_defaults_lock = threading.Lock()


def default_context(device: Device | int = 0) -> Context:
    """Returns the context that objects share unless given one. One that has failed is replaced."""
    index = device.index if isinstance(device, Device) else device
    with _defaults_lock:
        if index not in _defaults or _defaults[index].failed:
            _defaults[index] = Context(device)
        return _defaults[index]


def context_of(place: Place) -> Context:
    return place if isinstance(place, Context) else default_context(place)
