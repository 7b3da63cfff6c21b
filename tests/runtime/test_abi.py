# SPDX-License-Identifier: MIT
"""The check that guards the ABI."""

import shutil

import pytest

from devkit import abi
from devkit.host import ROOT

RUNTIME = "include/vnpu/runtime"
END = "VNPU_END_DECLS"

# A file, the text to replace there, its replacement, and what the check must then say.
ABI_CHANGES = [
    (f"{RUNTIME}/copy.h", "uint32_t height", "uint64_t height", "-field vnpu_strided_copy.depth"),
    (f"{RUNTIME}/memory.h", "uint64_t size;", "double size;", "-field vnpu_memory_info.size"),
    (f"{RUNTIME}/status.h", "ERROR_IO = 25", "ERROR_IO = 26", "-enumerator VNPU_ERROR_IO = 25"),
    (f"{RUNTIME}/event.h", "TIMING (1u << 0)", "TIMING (1u << 1)", "-macro VNPU_EVENT_TIMING"),
    (f"{RUNTIME}/device.h", "(uint32_t index", "(uint64_t index", "-function vnpu_device_get@"),
    (f"{RUNTIME}/trace.h", "size_t count", "int count", "-typedef vnpu_trace_callback"),
    ("umd/runtime/exports.map", "VNPU_1.1 {", "VNPU_1.9 {", "-function vnpu_memory_add_cache@"),
    ("include/vnpu/hw/registers.h", "CORE_READY = 2", "CORE_READY = 7", "VNPU_CORE_READY = 2"),
    ("include/vnpu/hw/firmware.h", "32_t header_size", "32_t head_size", ".header_size at 12"),
    ("include/uapi/drm/vnpu_accel.h", "__u32 handle;", "__u64 handle;", "-structure drm_vnpu_"),
]
BROKEN_RULES = [
    (f"{RUNTIME}/event.h", "event_query(", "event_poll(", "vnpu_event_query is in an exports.map"),
    ("umd/runtime/exports.map", "vnpu_launch;", "", "vnpu_launch is declared with VNPU_API"),
    (f"{RUNTIME}/event.h", END, f"struct vnpu_a {{ int x; }};\n{END}", "vnpu_a cannot grow"),
    (f"{RUNTIME}/copy.h", END, f"typedef struct {{ int x; }} vnpu_b;\n{END}", "vnpu_b needs a tag"),
    (f"{RUNTIME}/copy.h", "uint32_t reserved;", "", "vnpu_strided_copy has padding"),
    (f"{RUNTIME}/context.h", "desc* desc", "desc desc", "holds vnpu_context_desc by value"),
    ("include/vnpu/ops/matmul.h", "epilogue* epi", "epilogue epi", "holds vnpu_epilogue by value"),
    (abi.GUIDE, "| `vnpu_dim3` |", "| `vnpu_dim4` |", "vnpu_dim4, which is no closed structure"),
]


@pytest.fixture
def tree(tmp_path):
    shutil.copytree(ROOT / "include", tmp_path / "include")
    for path in [ROOT / abi.GUIDE, *(ROOT / "umd").rglob("exports.map")]:
        copy = tmp_path / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    (tmp_path / abi.RECORD).write_text(abi.describe(tmp_path))
    return tmp_path


def test_the_check_passes_what_was_recorded_whatever_its_comments_and_parameters_say(tree):
    path = tree / RUNTIME / "device.h"
    path.write_text(path.read_text().replace("uint32_t index", "uint32_t /* from 0 */ number"))
    assert abi.check(tree) == ""


@pytest.mark.parametrize("edits", [ABI_CHANGES, BROKEN_RULES], ids=["changes", "rules"])
def test_the_check_names_each_change_of_the_abi_and_each_broken_rule(tree, edits):
    for name, old, new, _ in edits:
        text = (tree / name).read_text()
        assert old in text
        (tree / name).write_text(text.replace(old, new))
    findings = abi.check(tree)
    assert [expected for *_, expected in edits if expected not in findings] == []
