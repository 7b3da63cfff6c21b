# SPDX-License-Identifier: MIT
"""The check that guards the libraries' ABI."""

import shutil

import pytest

from devkit import abi, abi_numbers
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


@pytest.mark.parametrize(
    ("header", "old", "new", "reported"),
    [
        ("vnpu/ops/tensor.h", "ONLY (1u << 0)", "ONLY (1u << 1)", "VNPU_OP_PLAN_ONLY"),
        ("vnpu/hw/registers.h", "VNPU_CORE_READY = 2", "VNPU_CORE_READY = 7", "VNPU_CORE_READY"),
        ("vnpu/hw/firmware.h", "uint32_t header_size", "uint32_t head_size", ", header_size) = 12"),
        ("uapi/drm/vnpu_accel.h", "__u32 handle;", "__u64 handle;", "sizeof(struct drm_vnpu_"),
    ],
)
def test_the_check_of_numbers_notices_a_changed_header(tmp_path, header, old, new, reported):
    includes = shutil.copytree(ROOT / "include", tmp_path / "include")
    assert abi_numbers.differences(includes) == ""
    path = includes / header
    path.write_text(path.read_text().replace(old, new))
    assert reported in abi_numbers.differences(includes)
