# SPDX-License-Identifier: MIT
"""Running ONNX and .vnpu models."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from vnpu import _native
from vnpu._arrays import Array, describe, from_elements, storage_of, to_elements
from vnpu._buffer import Buffer
from vnpu._context import Context, Place, context_of, wait
from vnpu._errors import InvalidArgumentError, Path, choose, encoded_path, look_up
from vnpu._stream_pool import borrowed_stream

_PRECISIONS = {"fp32": "", "fp16": "float16", "bf16": "bfloat16"}


@dataclass(frozen=True)
class ValueInfo:
    """An input or output. An extent that varies is its name, such as "batch", or None."""

    name: str
    type: str
    shape: tuple[int | str | None, ...]
    has_default: bool

    def __str__(self) -> str:
        return f"{self.name!r}, {describe(self.type, self.shape)}"


class Model:
    """A model whose weights are on the device. Threads may share it, and take turns."""

    def __init__(
        self,
        path: Path,
        *,
        device: Place = 0,
        precision: Literal["fp32", "fp16", "bf16"] = "fp32",
    ) -> None:
        """`precision` is that of the weights of matmuls and convolutions; "fp32" keeps them."""
        self._model = _native.Model(encoded_path(path), choose("precision", precision, _PRECISIONS))
        self.inputs = tuple(ValueInfo(*fields) for fields in self._model.inputs())
        self.outputs = tuple(ValueInfo(*fields) for fields in self._model.outputs())
        self._input_indices = {value.name: index for index, value in enumerate(self.inputs)}
        self._output_indices = {value.name: index for index, value in enumerate(self.outputs)}
        self._place = device
        self._lock = threading.Lock()
        self._compile(context_of(device))

    def run(
        self, inputs: Mapping[str, ArrayLike | Buffer], outputs: Sequence[str] | None = None
    ) -> list[Array]:
        """Runs one inference, and returns new arrays: the named outputs, or all of them."""
        if not isinstance(inputs, Mapping):
            raise TypeError(f"inputs must be a dictionary with keys {list(self._input_indices)}")
        if isinstance(outputs, str):
            raise TypeError(f"outputs must be a list of names, such as [{outputs!r}]")
        for name in inputs:
            look_up("input", name, self._input_indices)
        wanted = (
            range(len(self.outputs))
            if outputs is None
            else [look_up("output", name, self._output_indices) for name in outputs]
        )
        # A mapping may make its values on demand, and buffers must last until the run ends.
        given = dict(inputs)
        with self._lock:
            # A kernel's fault ends the default context, which must not be the end of its models.
            if self.context.failed and not isinstance(self._place, Context):
                self._compile(context_of(self._place))
            if any(isinstance(values, Buffer) for values in given.values()):
                self.context.synchronize()
            try:
                self._infer(given)
                return [self._take(index) for index in wanted]
            finally:
                # Other models and buffers may now have the memory of its inputs and outputs.
                self._executable.clear()

    def save(self, path: Path) -> None:
        """Writes the optimised model as a .vnpu file, atomically."""
        self._model.save(encoded_path(path))

    def explain(self) -> str:
        """Describes the passes' work and the nodes, for people to read."""
        return self._model.explain()

    def _compile(self, context: Context) -> None:
        # The weights may not fit on the device twice.
        vars(self).pop("_executable", None)
        self._executable = _native.Executable(context._native, self._model)
        self.context = context

    def _infer(self, given: Mapping[str, ArrayLike | Buffer]) -> None:
        for index, declared in enumerate(self.inputs):
            if declared.name in given:
                self._give(index, given[declared.name])
            elif not declared.has_default:
                raise InvalidArgumentError(f"input {declared}, is missing")
        with borrowed_stream(self.context) as stream:
            self._executable.run(stream)
            wait(self._executable.synchronize_for)

    def _give(self, index: int, values: ArrayLike | Buffer) -> None:
        declared = self.inputs[index]
        what = f"input {declared.name!r}"
        if isinstance(values, Buffer):
            self.context._check_owns(values.context, f"the buffer for {what}")
            if values.dtype.name != declared.type:
                raise TypeError(f"{what} is {declared.type}, but the buffer holds {values.dtype}")
            self._executable.bind_input(index, values.address, declared.type, values.shape)
            return
        array = to_elements(values, declared.type, what)
        self._executable.set_input(index, array, declared.type, array.shape)

    def _take(self, index: int) -> Array:
        type_name = self.outputs[index].type
        array = np.empty(self._executable.output_shape(index), storage_of(type_name))
        self._executable.read_output(index, array)
        return from_elements(array, type_name)
