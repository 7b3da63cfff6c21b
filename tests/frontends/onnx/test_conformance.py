# SPDX-License-Identifier: MIT
"""ONNX's node tests: those that Debian packages, and those of the onnx package."""

import re
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest

import node_tests
from devkit import host
from harness import in_guest, make_model, succeed, tool

SUITES = {
    "debian": Path("/usr/share/libonnx-testdata/data/node"),
    "onnx": node_tests.folder(),
}

# The manual gives the reasons.
MISTAKEN = {
    "debian": r"test_castlike_(BFLOAT16_to_FLOAT|FLOAT_to_BFLOAT16)(_expanded)?"
    r"|test_resize_downsample_scales_(cubic|linear)_align_corners",
    "onnx": r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
}

DEVICE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16}

LEAST_PASSED = {"debian": 830, "onnx": 1734}


def check_in_guest(suite, folder):
    # Thousands of small files reach the guest much faster as one.
    with tarfile.open(folder / "cases.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(SUITES[suite], ".")
    script = """tar -xmf cases.tar --no-same-owner --no-same-permissions -C /dev/shm &&
        cd /dev/shm && vnpu-run --check * >.verdicts 2>/dev/null; cat .verdicts"""
    return in_guest(script, folder)


@pytest.fixture(
    scope="module",
    params=["debian-guest", "onnx-sim", pytest.param("onnx-guest", marks=pytest.mark.slow)],
)
def outcome(request, tmp_path_factory):
    """The suite's name, and the names of its cases by verdict."""
    suite, place = request.param.split("-")
    cases = sorted(path.name for path in SUITES[suite].iterdir())
    if place == "guest":
        report = check_in_guest(suite, tmp_path_factory.mktemp(suite))
    else:
        report = tool("vnpu-run", "--check", *cases, cwd=SUITES[suite]).stdout
    verdicts = {"PASS": [], "FAIL": [], "UNSUPPORTED": []}
    for verdict, case in map(str.split, report.splitlines()):
        verdicts[verdict].append(case)
    assert sorted(case for some in verdicts.values() for case in some) == cases
    return suite, verdicts


def test_no_node_test_gives_a_wrong_answer(outcome):
    suite, verdicts = outcome
    assert [c for c in verdicts["FAIL"] if not re.fullmatch(MISTAKEN[suite], c)] == []


def test_no_fewer_node_tests_pass(outcome):
    suite, verdicts = outcome
    print(suite, {verdict: len(cases) for verdict, cases in verdicts.items()})
    assert len(verdicts["PASS"]) >= LEAST_PASSED[suite]


def operators_in(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def test_listed_operators_pass_in_every_supported_type(outcome):
    suite, verdicts = outcome
    listed = set(re.findall(r"^\| (\w+)", succeed("vnpu-compile", "--list-operators"), re.M))
    refused = []
    for case in verdicts["UNSUPPORTED"]:
        graph = onnx.load(SUITES[suite] / case / "model.onnx").graph
        types = {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}
        if set(operators_in(graph)) <= listed and types <= DEVICE_TYPES:
            refused.append(case)
    assert refused == []


def test_spelling_out_the_default_of_every_attribute_changes_nothing(tmp_path):
    """ONNX Runtime does that to the nodes that it hands to the provider."""
    cases = []
    for source in sorted(SUITES["onnx"].iterdir()):
        model = onnx.load(source / "model.onnx") if "_expanded" not in source.name else None
        if not model or len(model.graph.node) != 1 or model.graph.node[0].domain:
            continue
        (node,) = model.graph.node
        schema = onnx.defs.get_schema(node.op_type, model.opset_import[0].version)
        given = {attribute.name for attribute in node.attribute}
        defaults = [a.default_value for a in schema.attributes.values() if a.name not in given]
        node.attribute.extend(default for default in defaults if default.name)
        (tmp_path / source.name).mkdir()
        onnx.save(model, tmp_path / source.name / "model.onnx")
        (tmp_path / source.name / "test_data_set_0").symlink_to(source / "test_data_set_0")
        cases.append(source.name)
    before, after = (tool("vnpu-run", "--check", *cases, cwd=f) for f in (SUITES["onnx"], tmp_path))
    assert after.stdout.count("PASS") > 1000
    assert after.stdout.splitlines() == before.stdout.splitlines()


def test_the_manual_has_the_operator_table_of_the_code():
    manual = (host.ROOT / "Documentation/operators.md").read_text()
    assert manual.endswith(succeed("vnpu-compile", "--list-operators"))


def test_check_tells_right_from_wrong_and_goes_on_after_a_fault(tmp_path):
    x = np.float32([1, 2, 3])
    cases = {
        "near": ("Gather", 2, np.float32([3.001]), "PASS"),
        "far": ("Gather", 2, np.float32([3.01]), "FAIL"),
        "nan": ("Gather", 2, np.float32([np.nan]), "FAIL"),
        "shape": ("Gather", 2, np.float32(3), "FAIL"),
        "type": ("Gather", 2, np.float64([3]), "FAIL"),
        "fault": ("Gather", 3, np.float32([3]), "FAIL"),
        "after": ("Gather", 0, np.float32([1]), "PASS"),
        "unknown": ("Mystery", 0, np.float32([1]), "UNSUPPORTED"),
    }
    for name, (operator, index, expected, _) in cases.items():
        inputs = {"x": x, "i": np.int64([index])}
        model = make_model(f"y = {operator}(x, i)", inputs)
        node_tests.write_case(tmp_path / name, model, [(inputs.values(), [expected])])
    result = tool("vnpu-run", "--check", *cases, cwd=tmp_path)
    assert result.stdout.splitlines() == [f"{case[-1]} {name}" for name, case in cases.items()]
    assert result.returncode == 1
