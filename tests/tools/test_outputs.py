# SPDX-License-Identifier: MIT
"""No tool replaces a file that it reads or a read-only one, or loses its output unnoticed."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from devkit.host import BUILD
from guest import MODEL

KERNEL = "#include <vnpu/kernel/kernel.h>\nVNPU_KERNEL(k) {}\n"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VNPU_BACKEND", "sim")


def run(program, *arguments, **keywords):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | keywords
    return subprocess.run([BUILD / "bin" / program, *arguments], text=True, check=False, **streams)


def succeed(*command):
    result = run(*command)
    assert result.returncode == 0, result.stderr


def names_in(folder):
    return {path.name for path in Path(folder).iterdir()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refuse(folder, cause, *command, **keywords):
    before = contents(folder)
    result = run(*command, **keywords)
    assert result.returncode == 1
    assert cause in result.stderr
    assert contents(folder) == before


def save_model(name, outputs=1, data=None, width=64):
    """Saves y0, y1, ... = x @ w, and an input for it as x.npy."""
    weights = numpy_helper.from_array(np.eye(width, dtype=np.float32), "w")
    names = [f"y{index}" for index in range(outputs)]
    x, *results = (
        helper.make_tensor_value_info(value, onnx.TensorProto.FLOAT, [1, width])
        for value in ["x", *names]
    )
    nodes = [helper.make_node("MatMul", ["x", "w"], [value]) for value in names]
    graph = helper.make_graph(nodes, "model", [x], results, [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, name, save_as_external_data=bool(data), location=data, size_threshold=0)
    np.save("x.npy", np.ones((1, width), np.float32))


BOTH = "both a source and an output"


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
@pytest.mark.parametrize("width", [2, 64])
def test_a_models_external_data_is_not_replaced_under_any_name(tmp_path, link, width):
    save_model("m.onnx", data="m.onnx.data", width=width)
    output = "link" if link else "m.onnx.data"
    if link:
        link("m.onnx.data", output)
    refuse(tmp_path, BOTH, "vnpu-compile", "m.onnx", "-o", output)
    refuse(tmp_path, BOTH, "vnpu-fashion-mnist", "m.onnx", "--logits", output)


@pytest.mark.parametrize("output", ["x.npy", "m.onnx.data"])
def test_what_a_calibration_read_is_not_replaced(tmp_path, output):
    save_model("m.onnx", data="m.onnx.data")
    options = ("--precision=int8", "--calibrate=x.npy")
    refuse(tmp_path, BOTH, "vnpu-compile", "m.onnx", *options, "-o", output)


@pytest.mark.parametrize("name", ["output_0.npy", "output_1.npy"])
def test_a_run_neither_replaces_nor_removes_its_input_or_its_weights(tmp_path, name):
    save_model("m.onnx", outputs=2)
    succeed("vnpu-run", "m.onnx", "-i", "x.npy", "-o", "out")
    save_model("m.onnx")
    refuse(tmp_path, BOTH, "vnpu-run", "m.onnx", "-i", f"out/{name}", "-o", "out")
    save_model("m.onnx", data=name)
    refuse(tmp_path, BOTH, "vnpu-run", "m.onnx", "-i", "x.npy", "-o", ".")


def test_a_run_removes_the_outputs_of_an_earlier_one_and_nothing_else(tmp_path):
    save_model("three.onnx", outputs=3)
    save_model("one.onnx")
    succeed("vnpu-run", "three.onnx", "-i", "x.npy", "-o", "out")
    own = {"notes.txt", "output_01.npy", "output_2024.npy", "output_1.npy.bak"}
    for name in own:
        (tmp_path / "out" / name).write_text("mine")
    succeed("vnpu-run", "one.onnx", "-i", "x.npy", "-o", "out")
    assert names_in("out") == own | {"output_0.npy"}


def test_a_run_that_fails_half_way_leaves_the_earlier_one_whole(tmp_path):
    save_model("m.onnx", outputs=3)
    succeed("vnpu-run", "m.onnx", "-i", "x.npy", "-o", "out")
    Path("out/output_1.npy").unlink()
    Path("out/output_1.npy").mkdir()
    refuse(tmp_path, "output_1.npy", "vnpu-run", "m.onnx", "--repeat=1", "-o", "out")


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ('#include "precious"', []),
        ("#include <precious>", ["-isystem", ".", "-MMD"]),
        ('asm(".pushsection .rodata\\n.incbin \\"precious\\"\\n.popsection");', []),
        ("", ["-Wl,--version-script,precious"]),
        ("", ["-Xcompiler", "@precious"]),
    ],
    ids=["header", "system header", "incbin", "linker script", "response file"],
)
def test_the_compiler_replaces_nothing_that_went_into_the_build(tmp_path, text, arguments):
    (tmp_path / "precious").write_text("{ };\n" if "-Wl" in str(arguments) else "\n")
    (tmp_path / "k.cpp").write_text(f"{KERNEL}{text}\n")
    refuse(tmp_path, BOTH, "vnpu-cc", "k.cpp", *arguments, "-o", "precious")


def test_the_compiler_keeps_its_standard_input_and_its_two_outputs_apart(tmp_path):
    (tmp_path / "k.cpp").write_text(KERNEL)
    with (tmp_path / "k.cpp").open() as source:
        refuse(tmp_path, BOTH, "vnpu-cc", "-", "-o", "k.cpp", stdin=source)
    refuse(tmp_path, "and the dependency file", "vnpu-cc", "k.cpp", "-MD", "-o", "k.d")


def test_extraction_keeps_its_inputs_and_leaves_no_earlier_part(tmp_path):
    (tmp_path / "k.cpp").write_text(KERNEL)
    succeed("vnpu-cc", "k.cpp", "--ir")
    succeed("vnpu-objdump", "k.vnpubin", "--extract", "parts")
    assert names_in("parts") == {"k.0.elf", "k.1.bc"}
    succeed("vnpu-cc", "k.cpp", "--ir-only")
    (tmp_path / "parts/k.0.txt").write_text("mine")
    succeed("vnpu-objdump", "k.vnpubin", "--extract", "parts")
    assert names_in("parts") == {"k.0.bc", "k.0.txt"}

    shutil.copy("k.vnpubin", "k.other")
    twins = ("k.vnpubin", "k.other")
    refuse(tmp_path, "would replace those of", "vnpu-objdump", *twins, "--extract", "parts")
    os.link("k.vnpubin", "k.0.bc")
    refuse(tmp_path, BOTH, "vnpu-objdump", "k.vnpubin", "--extract", ".")


def test_the_profiler_replaces_no_file_of_its_command(tmp_path):
    (tmp_path / "trace.json").write_text("mine")
    refuse(tmp_path, BOTH, "vnpu-prof", "-o", ".", "--", "cat", "trace.json")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("m.vnpu", ["vnpu-compile", MODEL, "-o", "m.vnpu"]),
        ("output_0.npy", ["vnpu-run", MODEL, "--repeat=1", "-o", "."]),
        ("output_1.npy", ["vnpu-run", MODEL, "--repeat=1", "-o", "."]),
        ("k.vnpubin", ["vnpu-cc", "k.cpp"]),
        ("k.d", ["vnpu-cc", "k.cpp", "-MD"]),
        ("trace.json", ["vnpu-prof", "-o", ".", "--", "true"]),
        ("logits.npy", ["vnpu-fashion-mnist", MODEL, "--logits", "logits.npy"]),
    ],
)
def test_a_read_only_file_is_kept(tmp_path, name, command):
    (tmp_path / "k.cpp").write_text(KERNEL)
    (tmp_path / name).write_text("mine")
    (tmp_path / name).chmod(0o444)
    refuse(tmp_path, f"{name}: it is read-only", *command)


def test_every_program_notices_that_its_output_is_lost():
    programs = [path.name for path in (BUILD / "bin").glob("vnpu-*") if os.access(path, os.X_OK)]
    assert {"vnpu-run", "vnpu-cc", "vnpu-smi", "vnpu-vector-add", "vnpu-embed"} <= set(programs)
    commands = [[program, "--version"] for program in programs]
    commands += [["vnpu-device-query"], ["vnpu-compile", MODEL, "--explain"]]
    with Path("/dev/full").open("w") as full:
        doctor = run("vnpu-smi", "doctor", stdout=full)
        assert "cannot write to the standard output: No space left" in doctor.stderr
        for command in commands:
            result = run(*command, stdout=full)
            assert result.returncode > 0, command
            assert "cannot write" in result.stderr or "No space left" in result.stderr, command
