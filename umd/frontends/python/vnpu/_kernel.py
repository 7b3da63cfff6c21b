# SPDX-License-Identifier: MIT
"""Modules of tile code, and launching their kernels."""

import operator
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import DTypeLike

from vnpu import _native
from vnpu._buffer import Buffer, element_type
from vnpu._context import Place, context_of
from vnpu._errors import InvalidArgumentError, Path, encoded_path, look_up, unsigned
from vnpu._stream import Stream, queue_for

Extents = int | Sequence[int]
Value = np.generic | bool | bytes

_KINDS = {"b": 1, "i": 2, "u": 3, "f": 4}


def _three(what: str, extents: Extents) -> list[int]:
    given = extents if isinstance(extents, Sequence) else [extents]
    if not 1 <= len(given) <= 3:
        raise InvalidArgumentError(f"the {what} has {len(given)} axes, but must have 1 to 3")
    numbers = [unsigned(f"an extent of the {what}", operator.index(n), 32) for n in given]
    return numbers + [1] * (3 - len(numbers))


def _bytes_of(value: object, what: str) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, np.generic | bool):
        return np.asarray(value, element_type(np.asarray(value).dtype)).tobytes()
    # An older fat binary records the sizes of parameters, but not whether they are integers.
    advice = (
        "copy it to the device with vnpu.Buffer.from_array"
        if isinstance(value, np.ndarray)
        else "give a number the kernel's type for it, as in numpy.uint32(7) or numpy.float32(0.5)"
    )
    raise TypeError(f"{what} is of type {type(value).__name__}; {advice}")


def _kind_of(value: Value) -> int:
    """Returns a vnpu_type_kind. Plain bytes have none, so only their size is checked."""
    return 0 if isinstance(value, bytes) else _KINDS.get(np.asarray(value).dtype.kind, 0)


def _constants(values: Mapping[str, Value] | None) -> dict[str, tuple[bytes, int]]:
    return {
        name: (_bytes_of(value, f"constant {name!r}"), _kind_of(value))
        for name, value in (values or {}).items()
    }


class Module:
    """Tile code, loaded into a context. `specializations` sets its specialisation constants."""

    def __init__(
        self,
        binary: Path | bytes,
        *,
        specializations: Mapping[str, Value] | None = None,
        device: Place = 0,
    ) -> None:
        """`binary` is the path of a .vnpubin file, or its contents."""
        self.context = context_of(device)
        owner, constants = self.context._native, _constants(specializations)
        if isinstance(binary, bytes):
            self._native = _native.Module.load_image(owner, binary, constants)
        else:
            self._native = _native.Module.load_file(owner, encoded_path(binary), constants)

    @staticmethod
    def compile(
        source: str,
        *,
        name: str = "source.cpp",
        flags: Sequence[str] = (),
        specializations: Mapping[str, Value] | None = None,
        device: Place = 0,
    ) -> "Module":
        """Compiles C++ in the kernel language. Diagnostics and fault reports call it `name`."""
        if isinstance(flags, str):
            raise TypeError(f"flags must be a list, such as {flags.split()}")
        module = Module.__new__(Module)
        module.context = context_of(device)
        module._native = _native.Module.compile(
            module.context._native, source, name, list(flags), _constants(specializations)
        )
        return module

    @property
    def log(self) -> str:
        """The compiler's warnings."""
        return self._native.log()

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
        *arguments: Buffer | Value | None,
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
            [0, 1, 1] if 0 in blocks else blocks,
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
        return _bytes_of(value, f"argument {index} of kernel {self.name!r}")
