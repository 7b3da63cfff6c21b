# SPDX-License-Identifier: MIT
"""Turns arrays as users have them into the dense, native-endian memory that the device reads."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vnpu._errors import InvalidArgumentError

Array = NDArray[Any]


def describe(type_name: object, shape: Iterable[object]) -> str:
    return f"{type_name}[{','.join('?' if extent is None else str(extent) for extent in shape)}]"


def _from_numbers(numbers: ArrayLike, dtype: np.dtype[Any], what: str) -> Array:
    """Python's numbers have no width, so they take any type that can hold them."""
    array = np.asarray(numbers)
    if array.dtype.kind not in "biuf" or dtype.kind not in "biuf":
        return array
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    if dtype.kind == "f":
        fits = np.array_equal(np.isinf(converted), np.isinf(array))
    elif array.dtype.kind == "f":
        # NumPy makes floats of a list such as [2**63 + 1, 1], and so rounds it.
        exact = np.asarray(numbers, object)
        with contextlib.suppress(OverflowError, ValueError):
            converted = exact.astype(dtype)
        fits = np.array_equal(converted.astype(object), exact)
    else:
        fits = np.array_equal(converted, array)
    if not fits:
        raise InvalidArgumentError(f"{what} is {dtype}, which cannot hold the numbers given")
    return converted


def dense(values: ArrayLike, dtype: np.dtype[Any], what: str) -> Array:
    """Changes the layout and the byte order if need be, but never an array's type."""
    if isinstance(values, int | float | list | tuple) and not isinstance(values, np.generic):
        values = _from_numbers(values, dtype, what)
    array = np.asarray(values)
    if array.dtype != dtype and array.dtype.newbyteorder("=") != dtype:
        raise TypeError(
            f"{what} is {dtype}, but the array holds {describe(array.dtype.name, array.shape)}; "
            f"convert it with .astype({str(dtype)!r})"
        )
    return np.asarray(array, dtype, order="C")


def to_bfloat16(values: ArrayLike, what: str) -> Array:
    """Returns the bits of ml_dtypes' bfloat16, or of float32 rounded to the nearest even."""
    if isinstance(values, np.ndarray) and values.dtype.name == "bfloat16":
        return np.asarray(values, order="C").view(np.uint16)
    wide = dense(values, np.dtype(np.float32), f"the stand-in for bfloat16 {what}")
    bits = wide.view(np.uint32).astype(np.int64)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(wide), 0x7FC0, rounded).astype(np.uint16)


def from_bfloat16(bits: Array) -> Array:
    wide = bits.astype(np.uint32)
    wide <<= np.uint32(16)
    return wide.view(np.float32)
