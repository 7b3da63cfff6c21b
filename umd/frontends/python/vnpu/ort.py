# SPDX-License-Identifier: MIT
"""Adds the NPU to ONNX Runtime, through the plugin libonnxruntime_vnpu.so."""

import os
import threading
from pathlib import Path
from typing import Any

import onnxruntime

from vnpu import _native
from vnpu._errors import NotFoundError, UnsupportedError

PROVIDER = "VnpuExecutionProvider"

_lock = threading.Lock()


def library_path() -> Path:
    """Returns the plugin, which lies beside the runtime that this package uses."""
    path = Path(os.fsdecode(_native.runtime_path())).resolve().with_name("libonnxruntime_vnpu.so")
    if not path.exists():
        raise NotFoundError(
            f"{path} is missing: vnpu was built without ONNX Runtime's headers; "
            "Documentation/onnxruntime.md says how to get them"
        )
    return path


def _listed() -> list[Any]:
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]


def register() -> list[Any]:
    """Registers the plugin unless that is done, and returns an `OrtEpDevice` for each NPU.

    Without an NPU, raises an error that says what is missing.
    """
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 24):
        raise UnsupportedError(
            f"onnxruntime is {onnxruntime.__version__}, but must be 1.24 or later"
        )
    _native.device_count()
    with _lock:
        if not _listed():
            onnxruntime.register_execution_provider_library(PROVIDER, str(library_path()))
        return _listed()
