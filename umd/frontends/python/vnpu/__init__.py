# SPDX-License-Identifier: MIT
"""Models, buffers, streams and kernels on the vnpu NPU.

(scores,) = vnpu.Model("model.onnx").run({"pixels": array})
"""

from vnpu import _native
from vnpu._buffer import Buffer
from vnpu._context import Context, Device, default_context, devices
from vnpu._errors import (
    CompilationError,
    Error,
    FaultError,
    InvalidArgumentError,
    NoDeviceError,
    NotFoundError,
    OutOfMemoryError,
    UnsupportedError,
)
from vnpu._kernel import Kernel, Module
from vnpu._model import Model, ValueInfo
from vnpu._stream import Event, Stream

__version__ = _native.version

__all__ = [
    "Buffer",
    "CompilationError",
    "Context",
    "Device",
    "Error",
    "Event",
    "FaultError",
    "InvalidArgumentError",
    "Kernel",
    "Model",
    "Module",
    "NoDeviceError",
    "NotFoundError",
    "OutOfMemoryError",
    "Stream",
    "UnsupportedError",
    "ValueInfo",
    "default_context",
    "devices",
]
