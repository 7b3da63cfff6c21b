# SPDX-License-Identifier: MIT
"""Modules of tile code, and launching their kernels."""

import operator
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from vnpu import _native
from vnpu._buffer import Buffer, element_type
from vnpu._context import Place, context_of
from vnpu._errors import InvalidArgumentError, Path, encoded_path, look_up, unsigned
from vnpu._stream import Stream, queue_for

Extents = int | Sequence[int]
Argument = Buffer | np.generic | bool | bytes | None


def _three(what: str, extents: Extents) -> list[int]:
    given = extents if isinstance(extents, Sequence) else [extents]
    if not 1 <= len(given) <= 3:
        raise InvalidArgumentError(f"the {what} has {len(given)} axes, but must have 1 to 3")
    numbers = [unsigned(f"an extent of the {what}", operator.index(n), 32) for n in given]
    return numbers + [1] * (3 - len(numbers))


class Module:
    """A fat binary from vnpu-cc, loaded into a context."""

    def __init__(self, binary: Path | bytes, *, device: Place = 0) -> None:
        """`binary` is the path of a .vnpubin file, or its contents."""
        self.context = context_of(device)
        if isinstance(binary, bytes):
            self._native = _native.Module.load_image(self.context._native, binary)
        else:
            self._native = _native.Module.load_file(self.context._native, encoded_path(binary))

    @property
    def kernel_names(self) -> list[str]:
        return list(self._native.kernels())

    def kernel(self, name: str) -> "Kernel":
        return Kernel(self, name)

    def variable(self, name: str, dtype: DTypeLike) -> Buffer:
        """Returns a view, with one axis, of an `extern "C"` variable."""
        address, size = self._native.variable(name)
        element = element_type(dtype)
        if size % element.itemsize:
            raise InvalidArgumentError(f"{name!r} has {size} bytes, so it cannot hold {element}")
        shape = (size // element.itemsize,)
        return Buffer._view(self, self.context, "device", address, shape, element)


class Kernel:
    """A kernel of a module, which it keeps loaded."""

    def __init__(self, module: Module, name: str) -> None:
        self._module = module
        self._handle = look_up("kernel", name, module._native.kernels())
        self.name = name

    def launch(
        self,
        *arguments: Argument,
        grid: Extents = 1,
        block: Extents = 1,
        shared_size: int = 0,
        stack_size: int = 0,
        stream: Stream | None = None,
    ) -> None:
        """Queues the kernel on `stream`, or on the context's default one, and does not wait.

        A buffer is passed as its pointer, None as a null one, and the rest as their bytes.
        """
        blocks, threads = _three("grid", grid), _three("block", block)
        if 0 in threads:
            raise InvalidArgumentError("a block needs at least one thread")
        queue_for(self._module.context, stream).launch(
            self._handle,
            # On the other axes, the runtime would take 0 for 1.
            [0, 0, 0] if 0 in blocks else blocks,
            threads,
            unsigned("shared_size", shared_size, 32),
            unsigned("stack_size", stack_size, 32),
            [self._encode(index, value) for index, value in enumerate(arguments)],
        )

    def _encode(self, index: int, value: object) -> bytes:
        if value is None:
            return bytes(8)
        if isinstance(value, Buffer):
            self._module.context._check_owns(value.context, f"argument {index}")
            return value.address.to_bytes(8, "little")
        if isinstance(value, bytes):
            return value
        if isinstance(value, np.generic | bool):
            return np.asarray(value, element_type(np.asarray(value).dtype)).tobytes()
        # A fat binary records the sizes of parameters, but not whether they are integers.
        advice = (
            "copy it to the device with vnpu.Buffer.from_array"
            if isinstance(value, np.ndarray)
            else "give a number its parameter's type, as in numpy.uint32(7) or numpy.float32(0.5)"
        )
        raise TypeError(
            f"argument {index} of kernel {self.name!r} is of type {type(value).__name__}; {advice}"
        )
