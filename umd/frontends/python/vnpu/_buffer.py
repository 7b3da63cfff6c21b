# SPDX-License-Identifier: MIT
"""Arrays in memory that the device can reach."""

import math
import operator
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from vnpu import _native
from vnpu._arrays import Array, dense, describe
from vnpu._context import Context, Place, context_of, wait
from vnpu._errors import InvalidArgumentError, choose, unsigned
from vnpu._stream import Stream, queue_for

Kind = Literal["device", "host", "unified", "constant"]
_KINDS = {"device": 0, "host": 1, "unified": 2, "constant": 3}


def element_type(dtype: DTypeLike) -> np.dtype[Any]:
    chosen = np.dtype(dtype)
    if chosen.hasobject or chosen.itemsize == 0 or chosen.shape:
        raise TypeError(f"the device's memory cannot hold elements of type {chosen}")
    return chosen if chosen.isnative else chosen.newbyteorder("=")


class Buffer:
    """A dense array for kernels and models. It starts as zeros.

    A method that is given a stream takes its turn on that stream. Without one, it comes after all
    of the context's work, and has finished when it returns.
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        dtype: DTypeLike = np.float32,
        *,
        kind: Kind = "device",
        device: Place = 0,
        label: str = "",
    ) -> None:
        """`label` names the buffer in fault reports."""
        extents = shape if isinstance(shape, Sequence) else [shape]
        self._shape = tuple(unsigned("an extent", operator.index(n), 63) for n in extents)
        self._dtype = element_type(dtype)
        self._kind = kind
        self._context = context_of(device)
        size = unsigned("the size in bytes", self.nbytes, 63)
        memory = _native.Allocation(self.context._native, size, choose("kind", kind, _KINDS), label)
        self._owner: object = memory
        self._address = memory.address()

    @staticmethod
    def from_array(
        values: ArrayLike, *, kind: Kind = "device", device: Place = 0, label: str = ""
    ) -> "Buffer":
        """Makes a buffer with an array's shape, type and values."""
        array = np.asarray(values)
        buffer = Buffer(array.shape, array.dtype, kind=kind, device=device, label=label)
        buffer.write(array)
        return buffer

    @staticmethod
    def _view(
        owner: object,
        context: Context,
        kind: Kind,
        address: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> "Buffer":
        view = Buffer.__new__(Buffer)
        view._owner, view._context, view._kind = owner, context, kind
        view._address, view._shape, view._dtype = address, shape, dtype
        return view

    @property
    def context(self) -> Context:
        return self._context

    @property
    def kind(self) -> Kind:
        return self._kind

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def address(self) -> int:
        """The pointer that a kernel gets. Holding it does not keep the memory alive."""
        return self._address

    @property
    def array(self) -> Array:
        """A host or unified buffer's own memory, which the array keeps alive. It does not wait."""
        if self.kind not in ("host", "unified"):
            raise InvalidArgumentError(
                f"the CPU cannot touch {self.kind} memory; use read(), or kind='unified'"
            )
        if self.nbytes == 0:
            return np.empty(self.shape, self.dtype)
        interface = {"data": (self.address, False), "shape": (self.nbytes,), "typestr": "|u1"}
        memory = SimpleNamespace(__array_interface__={**interface, "version": 3}, buffer=self)
        return np.asarray(memory).view(self.dtype).reshape(self.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """NumPy's conversion. It waits for the context's work, and copies only if it must."""
        converts = dtype is not None and np.dtype(dtype) != self.dtype
        if self.kind in ("host", "unified") and not converts and not copy:
            self.context.synchronize()
            return self.array
        if copy is False:
            raise InvalidArgumentError(f"{self!r} cannot be given as this array without a copy")
        return np.asarray(self.read(), dtype)

    def __repr__(self) -> str:
        return f"<vnpu.Buffer {describe(self.dtype, self.shape)} in {self.kind} memory>"

    def __getitem__(self, rows: SupportsIndex | slice) -> "Buffer":
        """Returns a view of one row, or of neighbouring rows, along the first axis."""
        if not self.shape:
            raise IndexError("a buffer without axes has no rows")
        row = self.shape[1:]
        if isinstance(rows, slice):
            chosen = range(self.shape[0])[rows]
            if chosen.step != 1:
                raise IndexError("a buffer is dense, so a slice of it cannot have a step")
            first, shape = chosen.start, (len(chosen), *row)
        else:
            first, shape = range(self.shape[0])[rows], row
        address = self.address + first * math.prod(row) * self.dtype.itemsize
        return self._view(self._owner, self.context, self.kind, address, shape, self.dtype)

    def read(self, stream: Stream | None = None) -> Array:
        """Returns a copy. It waits, even if it is given a stream."""
        queue = self._begin(stream)
        wait(queue.synchronize_for)
        array = np.empty(self.shape, self.dtype)
        queue.download(array, self.address)
        return array

    def write(self, values: "ArrayLike | Buffer", stream: Stream | None = None) -> None:
        """Copies an array or another buffer, of the same shape and type."""
        source = values if isinstance(values, Buffer) else dense(values, self.dtype, "the buffer")
        if (source.shape, source.dtype) != (self.shape, self.dtype):
            raise InvalidArgumentError(
                f"the buffer is {describe(self.dtype, self.shape)}, "
                f"but the source is {describe(source.dtype, source.shape)}"
            )
        queue = self._begin(stream)
        if isinstance(source, Buffer):
            self.context._check_owns(source.context, "the source")
            queue.copy(self.address, source.address, self.nbytes)
        else:
            queue.upload(self.address, source)
        if stream is None:
            wait(queue.synchronize_for)

    def fill(self, value: ArrayLike, stream: Stream | None = None) -> None:
        """Sets every element, which must have 1, 2, 4 or 8 bytes."""
        pattern = dense(value, self.dtype, "the buffer")
        if pattern.shape:
            raise InvalidArgumentError("fill() takes one value; write() takes an array")
        queue = self._begin(stream)
        queue.fill(self.address, pattern.tobytes(), self.nbytes)
        if stream is None:
            wait(queue.synchronize_for)

    def _begin(self, stream: Stream | None) -> _native.Stream:
        if stream is None:
            self.context.synchronize()
        return queue_for(self.context, stream)
