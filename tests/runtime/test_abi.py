# SPDX-License-Identifier: MIT
"""The check that guards the libraries' ABI."""

import shutil

import pytest

from devkit import abi
from devkit.host import ROOT


@pytest.mark.parametrize(
    ("header", "old", "new", "reported"),
    [
        ("launch.h", "uint32_t stack_size", "uint64_t stack_size", "stack_size"),
        ("status.h", "VNPU_ERROR_IO = 25", "VNPU_ERROR_IO = 26", "VNPU_ERROR_IO"),
        ("device.h", "(uint32_t index", "(uint64_t index", "vnpu_device_get"),
        ("event.h", "vnpu_event_query(", "vnpu_event_poll(", "vnpu_event_query"),
    ],
)
def test_the_abi_check_notices_a_changed_header(tmp_path, header, old, new, reported):
    includes = shutil.copytree(ROOT / "include", tmp_path / "include")
    assert abi.differences(abi.LIBRARIES[0], includes) == ""
    path = includes / "vnpu/runtime" / header
    path.write_text(path.read_text().replace(old, new))
    assert reported in abi.differences(abi.LIBRARIES[0], includes)
