# SPDX-License-Identifier: MIT
"""The runtime's statuses as exceptions, and the checks of arguments that several classes share."""

import os
from collections.abc import Mapping
from typing import TypeVar

Path = str | os.PathLike[str]
_T = TypeVar("_T")


class Error(RuntimeError):
    """A call failed. `status` is the C API's name for why, such as "VNPU_ERROR_FAULT"."""

    status = "VNPU_ERROR_INTERNAL"


class InvalidArgumentError(Error, ValueError):
    """An argument is wrong, or a file is damaged."""

    status = "VNPU_ERROR_INVALID_ARGUMENT"


class NotFoundError(Error, LookupError):
    """There is no such file, device, kernel, variable, input or output."""

    status = "VNPU_ERROR_NOT_FOUND"


class UnsupportedError(Error):
    """The NPU lacks an operator, a type or a feature."""

    status = "VNPU_ERROR_UNSUPPORTED"


class CompilationError(Error):
    """Tile code does not compile, or there is no compiler. The message has the diagnostics."""


class NoDeviceError(Error):
    """The hardware or the driver is missing."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host has too little memory."""


class FaultError(Error):
    """Queued work faulted, ran too long or lost its device. Its context has ended."""


_CLASSES = {
    "INVALID_ARGUMENT": InvalidArgumentError,
    "INVALID_HANDLE": InvalidArgumentError,
    "INVALID_FORMAT": InvalidArgumentError,
    "NOT_FOUND": NotFoundError,
    "UNSUPPORTED": UnsupportedError,
    "COMPILATION": CompilationError,
    "NO_COMPILER": CompilationError,
    "NO_DEVICE": NoDeviceError,
    "OUT_OF_HOST_MEMORY": OutOfMemoryError,
    "OUT_OF_DEVICE_MEMORY": OutOfMemoryError,
    "FAULT": FaultError,
    "TIME_LIMIT": FaultError,
    "DEVICE_LOST": FaultError,
}


def from_status(status: str, message: str) -> Error:
    """Makes the exception that vnpu._native raises."""
    error = _CLASSES.get(status.removeprefix("VNPU_ERROR_"), Error)(message)
    error.status = status
    return error


def choose(what: str, name: str, choices: Mapping[str, _T]) -> _T:
    if name not in choices:
        raise InvalidArgumentError(f"{what} is {name!r}, but must be one of {list(choices)}")
    return choices[name]


def look_up(what: str, name: str, known: Mapping[str, _T]) -> _T:
    if name not in known:
        raise NotFoundError(f"there is no {what} {name!r}; the {what}s are {list(known)}")
    return known[name]


def unsigned(what: str, number: int, bits: int) -> int:
    if not 0 <= number < 1 << bits:
        raise InvalidArgumentError(f"{what} is {number}, but must be from 0 to 2**{bits} - 1")
    return number


def encoded_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidArgumentError(f"the path {path!r} holds a null character")
    return encoded
