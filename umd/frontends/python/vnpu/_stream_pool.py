# SPDX-License-Identifier: MIT
"""The streams that models run on. A process can have far more models than streams."""

import contextlib
import threading
import weakref
from collections.abc import Iterator

from vnpu import _native
from vnpu._context import Context

# Past this many runs at once, they share streams.
_MAX_STREAMS = 8

_lock = threading.Lock()
_runs_on: weakref.WeakKeyDictionary[Context, dict[_native.Stream, int]] = (
    weakref.WeakKeyDictionary()
)


@contextlib.contextmanager
def borrowed_stream(context: Context) -> Iterator[_native.Stream]:
    """`context.synchronize()` does not wait for it, and so never gets another thread's error."""
    with _lock:
        runs = _runs_on.setdefault(context, {})
        if all(runs.values()) and len(runs) < _MAX_STREAMS:
            runs[_native.Stream(context._native, 0)] = 0
        stream = min(runs, key=runs.__getitem__)
        runs[stream] += 1
    try:
        yield stream
    finally:
        with _lock:
            runs[stream] -= 1
