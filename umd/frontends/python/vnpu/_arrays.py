# SPDX-License-Identifier: MIT
"""Turns arrays as users have them into the dense, native-endian memory that the device reads."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vnpu import _native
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


def storage_of(type_name: str) -> np.dtype[Any]:
    """Returns the type itself or, if NumPy lacks it, the unsigned integer that holds its bits."""
    size = _native.sizes_of_types_not_in_numpy.get(type_name)
    return np.dtype(f"u{size}" if size else type_name)


def to_elements(values: ArrayLike, type_name: str, what: str) -> Array:
    """A type that NumPy lacks is given as that of ml_dtypes, or as float32, which is rounded."""
    storage = storage_of(type_name)
    if storage.name == type_name:
        return dense(values, storage, what)
    if isinstance(values, np.ndarray) and values.dtype.name == type_name:
        return np.asarray(values, order="C").view(storage)
    wide = dense(values, np.dtype(np.float32), f"the stand-in for {type_name} {what}")
    bits = np.empty(wide.shape, storage)
    _native.convert(bits, type_name, wide, "float32", wide.size)
    return bits


def from_elements(elements: Array, type_name: str) -> Array:
    if elements.dtype.name == type_name:
        return elements
    wide = np.empty(elements.shape, np.float32)
    _native.convert(wide, "float32", elements, type_name, wide.size)
    return wide
