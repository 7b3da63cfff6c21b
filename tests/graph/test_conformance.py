# SPDX-License-Identifier: MIT
"""ONNX's node tests: those that Debian packages, and those of the onnx package."""

import re
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import make_model, succeed, tool

from devkit import host

SUITES = {
    "debian": Path("/usr/share/libonnx-testdata/data/node"),
    "onnx": Path(onnx.__file__).parent / "backend/test/data/node",
}

# Their file for the input "like" does not have the shape that the model declares.
MALFORMED = re.compile(r"test_castlike_(BFLOAT16_to_FLOAT|FLOAT_to_BFLOAT16)")

DEVICE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16}

LEAST_PASSED = {"debian": 830, "onnx": 1406}


def check_in_guest(suite, folder):
    # Thousands of small files reach the guest much faster as one.
    with tarfile.open(folder / "cases.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(SUITES[suite], ".")
    script = """tar -xmf cases.tar --no-same-owner --no-same-permissions -C /dev/shm &&
        cd /dev/shm && vnpu-run --check * >/tmp/verdicts 2>/dev/null; cat /tmp/verdicts"""
    vm = [
        host.ROOT / "scripts/vnpu-vm",
        "--cpus",
        "1",
        "--timeout",
        "1500",
        "--",
        "sh",
        "-c",
        script,
    ]
    return subprocess.check_output(vm, cwd=folder, stdin=subprocess.DEVNULL, text=True)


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
    assert [c for c in verdicts["FAIL"] if not (suite == "debian" and MALFORMED.match(c))] == []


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
        data = tmp_path / name / "test_data_set_0"
        data.mkdir(parents=True)
        inputs = {"x": x, "i": np.int64([index])}
        onnx.save(make_model(f"y = {operator}(x, i)", inputs), data.parent / "model.onnx")
        for file, value in [("input_0", x), ("input_1", inputs["i"]), ("output_0", expected)]:
            onnx.save_tensor(onnx.numpy_helper.from_array(np.asarray(value)), data / f"{file}.pb")
    result = tool("vnpu-run", "--check", *cases, cwd=tmp_path)
    assert result.stdout.splitlines() == [f"{case[-1]} {name}" for name, case in cases.items()]
    assert result.returncode == 1
