# SPDX-License-Identifier: MIT
"""ONNX Runtime's C headers, which the execution provider needs and Debian 12 and 13 lack."""

import functools
import shutil
import tempfile
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, output, say

_VERSION = "1.24.2"
_CLIENTS = ("micromamba", "mamba", "conda")
_HEADER = "onnxruntime_cxx_api.h"
_WAYS_OUT = (
    f"put one of {', '.join(_CLIENTS)} on PATH, or unpack a release of ONNX Runtime 1.24 or later "
    "and set ONNXRUNTIME_DIR to it"
)


def _headers_in(prefix: Path) -> Path:
    layouts = (".", "include", "include/onnxruntime", "include/onnxruntime/core/session")
    for layout in layouts:
        if (prefix / layout / _HEADER).is_file():
            return prefix / layout
    raise Error(f"{prefix} does not hold ONNX Runtime's {_HEADER}")


def _download(folder: Path) -> None:
    client = next(filter(shutil.which, _CLIENTS), None)
    if not client:
        raise Error("there is nothing to download them with")
    say(f"downloading the headers of ONNX Runtime {_VERSION}")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        prefix = Path(scratch) / "environment"
        options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel=conda-forge"]
        output([client, "create", *options, "-p", prefix, f"onnxruntime-cpp={_VERSION}=*_cpu"])
        for header in _headers_in(prefix).glob("*.h"):
            shutil.copyfile(header, folder / header.name)


@functools.cache
def find() -> Path | None:
    """Returns their folder. All but the provider builds without them, so this only says so."""
    if chosen := host.path_setting("ONNXRUNTIME_DIR"):
        return _headers_in(chosen)
    try:
        return cache.entry(f"onnxruntime-headers-{_VERSION}", _download)
    except Error as error:
        say(f"libonnxruntime_vnpu.so is left out, for lack of ONNX Runtime's headers: {error}")
        say(f"to build it, {_WAYS_OUT}")
        return None
