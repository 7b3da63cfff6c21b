# SPDX-License-Identifier: MIT
"""Files as people save them, files that are damaged, and the tools' command lines."""

import json
import os
import resource
import subprocess

import numpy as np
import onnx
import pytest

from devkit import host
from harness import assert_close, infer, make_model, noise, refuse, save, succeed, tool

X = noise(3, 40)
WEIGHTS = {"w": noise(40, 30), "b": noise(30)}
EXPECTED = X @ WEIGHTS["w"] + WEIGHTS["b"]


def linear(folder, **options):
    model = make_model("y = Gemm(x, w, b)", {"x": X}, WEIGHTS, dynamic=[0])
    return save(folder, model, {"x": X}, **options)


def with_external_data(folder):
    return linear(folder, save_as_external_data=True, location="weights", size_threshold=0)


@pytest.mark.parametrize(
    ("value", "version"),
    [
        (np.asfortranarray(noise(2, 3, 4)), (1, 0)),
        (noise(2, 3).astype(">f4"), (2, 0)),
        (np.asfortranarray(noise(3, 2, dtype=np.int64).astype(">i8")), (3, 0)),
        (np.array(2.5, np.float16), (1, 0)),
        (noise(5) > 0, (1, 0)),
        (noise(2, 0, 3, dtype=np.float64), (1, 0)),
    ],
)
def test_npy_is_read_as_numpy_saves_it(tmp_path, value, version):
    plain = value.astype(value.dtype.newbyteorder("="))
    arguments = save(tmp_path, make_model("y = Identity(x)", {"x": plain}), {"x": plain})
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, value, version)
    assert_close(infer(tmp_path, arguments)[0], plain, 0)


@pytest.mark.parametrize(
    ("value", "held"),
    [(X.T, "float32[40,3]"), (X[0], "float32[40]"), (X.astype(np.float64), "float64[3,40]")],
)
def test_a_wrong_input_names_both_sides(tmp_path, value, held):
    arguments = linear(tmp_path)
    np.save(tmp_path / "x.npy", value)
    expected = f'vnpu-run: input "x" is float32[x0,40], but {tmp_path}/x.npy holds {held}\n'
    assert refuse("vnpu-run", *arguments) == expected


def test_bad_input_files_and_names_are_explained(tmp_path):
    model, *_ = linear(tmp_path)
    np.save(tmp_path / "words.npy", np.array(["a"]))
    np.savez(tmp_path / "many.npz", X)
    (tmp_path / "short.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    for argument, cause in [
        (f"x={tmp_path}/words.npy", "not a real number"),
        (f"x={tmp_path}/many.npz", "not savez"),
        (f"x={tmp_path}/short.npy", "truncated"),
        (f"x={tmp_path}/none.npy", "No such file"),
        (f"z={tmp_path}/x.npy", 'no input "z"; it has "x"'),
    ]:
        assert cause in refuse("vnpu-run", model, "-i", argument)
    assert 'input "x", float32[x0,40], is missing' in refuse("vnpu-run", model)


def test_inputs_that_disagree_name_the_node(tmp_path):
    inputs = {"a": noise(2), "b": noise(3)}
    arguments = save(tmp_path, make_model("y = Add(a, b)", inputs, dynamic=[0]), inputs)
    assert 'Add "y": the shapes [2] and [3] do not broadcast' in refuse("vnpu-run", *arguments)


def test_json_is_one_object_and_keeps_names_as_text(tmp_path):
    model = make_model("y = Neg(x)", {"x": X}, dynamic=[0])
    name = model.graph.output[0].name = model.graph.node[0].output[0] = 'a "b"\n\\é'
    arguments = [*save(tmp_path, model, {}), "--repeat", "5", "--json"]
    report = json.loads(succeed("vnpu-run", *arguments))
    assert report["load_ms"] > 0
    assert 0 < report["latency_ms"]["p50"] <= report["latency_ms"]["p99"]
    assert report["outputs"] == [{"name": name, "type": "float32", "shape": [1, 40]}]
    report = json.loads(succeed("vnpu-run", *arguments, "--dim", "x0=7"))
    assert report["outputs"][0]["shape"] == [7, 40]


def test_external_data_is_found_from_any_folder(tmp_path):
    (tmp_path / "m").mkdir()
    with_external_data(tmp_path / "m")
    for cwd, path in [(tmp_path, "m/model.onnx"), (tmp_path / "m", "model.onnx")]:
        succeed("vnpu-run", path, "-i", tmp_path / "m/x.npy", "-o", "out", cwd=cwd)
        assert_close(np.load(cwd / "out/output_0.npy"), EXPECTED)


def test_weights_may_have_more_files_than_can_be_open(tmp_path):
    weights = {f"w{index}": np.full(70, index, np.float32) for index in range(200)}
    model = make_model(f"y = Sum(x, {', '.join(weights)})", {"x": 1.0}, weights)
    options = {"all_tensors_to_one_file": False, "size_threshold": 0}
    arguments = save(tmp_path, model, {"x": 1.0}, save_as_external_data=True, **options)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, limits[1]))
    try:
        output, _ = infer(tmp_path, arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert_close(output, 1 + sum(weights.values()))


def test_external_data_is_found_in_a_cache_of_links(tmp_path):
    for name in ["blobs", "snapshot"]:
        (tmp_path / name).mkdir()
    _, *inputs = with_external_data(tmp_path / "blobs")
    for name, blob in [("model.onnx", "1"), ("weights", "2")]:
        (tmp_path / "blobs" / name).rename(tmp_path / "blobs" / blob)
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{blob}")
    assert_close(infer(tmp_path, [tmp_path / "snapshot/model.onnx", *inputs])[0], EXPECTED)


@pytest.mark.parametrize("location", ["../weights", "sub/../../weights", "{root}/weights", "link"])
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    path, *_ = with_external_data(tmp_path)
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = location.format(root=tmp_path)
    (tmp_path / "m/sub").mkdir(parents=True)
    (tmp_path / "m/link").symlink_to("../weights")
    (tmp_path / "m/model.onnx").write_bytes(model.SerializeToString())
    assert "outside the model's folder" in refuse("vnpu-run", tmp_path / "m/model.onnx")


def test_external_data_that_is_short_or_missing_is_refused(tmp_path):
    arguments = with_external_data(tmp_path)
    os.truncate(tmp_path / "weights", 4801)
    assert "weights is truncated" in refuse("vnpu-run", *arguments)
    (tmp_path / "weights").unlink()
    assert "weights: No such file" in refuse("vnpu-run", *arguments)


@pytest.mark.parametrize("name", ["model.onnx", "weights"])
def test_a_git_lfs_pointer_is_recognised(tmp_path, name):
    arguments = with_external_data(tmp_path)
    (tmp_path / name).write_text(
        "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
    )
    assert f"{name} is a Git LFS pointer" in refuse("vnpu-run", *arguments)


@pytest.mark.parametrize("suffix", ["onnx", "vnpu"])
def test_a_truncated_model_is_refused(tmp_path, suffix):
    path, *inputs = linear(tmp_path)
    succeed("vnpu-compile", path, "-o", tmp_path / "model.vnpu")
    path = path.with_suffix("." + suffix)
    size = path.stat().st_size
    for length in [size - 1, size - 60, size // 2, 100, 20, 1]:
        os.truncate(path, length)
        assert "truncated" in refuse("vnpu-run", path, *inputs)


def test_every_part_of_a_compiled_model_is_checked(tmp_path):
    source, *inputs = linear(tmp_path)
    path = tmp_path / "model.vnpu"
    succeed("vnpu-compile", source, "-o", path)
    good = path.read_bytes()
    for offset, cause in [(8, "version"), (1000, "checksum"), (len(good) - 9, "checksum")]:
        path.write_bytes(good[:offset] + bytes([good[offset] ^ 2]) + good[offset + 1 :])
        assert cause in refuse("vnpu-run", path, *inputs)


def test_a_failed_compilation_leaves_the_old_file(tmp_path):
    source, *_ = linear(tmp_path)
    assert "is the model itself" in refuse("vnpu-compile", source, "-o", source)
    damaged = tmp_path / "damaged.vnpu"
    succeed("vnpu-compile", source, "-o", damaged)
    with damaged.open("r+b") as file:
        file.seek(1000)
        file.write(b"damage")
    (tmp_path / "old.vnpu").write_text("old")
    before = set(tmp_path.iterdir())
    assert "checksum" in refuse("vnpu-compile", damaged, "-o", tmp_path / "old.vnpu")
    assert (tmp_path / "old.vnpu").read_text() == "old"
    assert set(tmp_path.iterdir()) == before


def test_changed_bytes_never_crash_the_importer(tmp_path):
    body = """p = Pad(x, pads) c = Conv<strides=[2, 1], group=2>(p, w) s = Shape(c)
        r = Reshape(c, s) a, b = Split<axis=1, num_outputs=2>(r)
        t = Transpose<perm=[0, 1, 3, 2]>(b) m = MatMul(a, t) y = Softmax(m)"""
    constants = {"pads": [0, 0, 1, 1] * 2, "w": noise(2, 1, 1, 2)}
    good = make_model(body, {"x": noise(1, 2, 4, 4)}, constants).SerializeToString()
    generator = np.random.default_rng(3)
    statuses = set()
    for _ in range(150):
        changed = bytearray(good)
        changed[generator.integers(len(good))] = generator.choice([0, 1, 2, 3, 9, 127, 255])
        (tmp_path / "model.onnx").write_bytes(changed)
        statuses.add(tool("vnpu-compile", tmp_path / "model.onnx", "--explain").returncode)
    assert statuses == {0, 1}


def nested_branches(depth):
    body = "y0 = Neg(x)"
    for level in range(depth):
        body = f"""y{level + 1} = If(c) <then_branch = t () => (float[1] y{level}) {{ {body} }},
            else_branch = e () => (float[1] z) {{ z = Abs(x) }}>"""
    return f"{body} y = Identity(y{depth})"


def function(name, body):
    return f'<domain: "local", opset_import: ["": 20, "local": 1]> {name} (a) => (b) {{ {body} }}'


def calls(level):
    """Ten calls of the function one level down."""
    names = ["a", *(f"t{index}" for index in range(9)), "b"]
    return " ".join(f"{names[i + 1]} = local.F{level - 1}({names[i]})" for i in range(10))


BOMB = function("F0", "b = Identity(a)") + "".join(
    function(f"F{n}", calls(n)) for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("body", "functions", "cause"),
    [
        ("a = Add(x, y) y = Neg(a)", "", "cycle"),
        ("y = Add(x, ghost)", "", '"ghost" is not'),
        ("y = Neg(x) y = Abs(x)", "", 'two nodes produce "y"'),
        ("y = Expand(x, huge)", "", "limit of 2^40 elements"),
        ("y = Reshape(x, nine)", "", "at most 8 axes"),
        (nested_branches(17), "", "nested past the limit of 16"),
        ("y = local.F(x)", function("F", "b = local.F(a)"), "recursive"),
        ("y = local.F11(x)", BOMB, "limit of 1000000 nodes"),
    ],
    ids=[
        "cycle",
        "undefined",
        "defined twice",
        "size",
        "rank",
        "nesting",
        "recursion",
        "expansion",
    ],
)
def test_a_model_past_a_rule_or_a_limit_is_refused(tmp_path, body, functions, cause):
    constants = {"huge": [2**31, 2**31, 4], "nine": [1] * 9}
    model = make_model(body, {"x": [1.0], "c": True}, constants, functions=functions)
    assert cause in refuse("vnpu-run", *save(tmp_path, model, {}), "--repeat", "1")


def test_nesting_up_to_the_limit_works(tmp_path):
    inputs = {"x": [2.0], "c": True}
    arguments = save(tmp_path, make_model(nested_branches(16), inputs), inputs)
    assert_close(infer(tmp_path, arguments)[0], np.float32([-2]))


def test_a_newer_opset_is_refused(tmp_path):
    model = make_model("y = Neg(x)", {"x": X}, opset=30)
    assert "opset 30 is newer than 29" in refuse("vnpu-run", *save(tmp_path, model, {}))


def test_20000_nodes_that_fuse_into_one_compile_in_little_memory(tmp_path):
    chain = " ".join(f"v{i + 1} = {'Add' if i % 2 else 'Mul'}(v{i}, c)" for i in range(20_000))
    body = f"v0 = MatMul(x, w) {chain} y = Neg(v20000)"
    model = make_model(body, {"x": noise(2, 16)}, {"w": noise(16, 16), "c": 0.5})
    (path,) = save(tmp_path, model, {})
    compiler = [host.BUILD / "bin/vnpu-compile", path, "-o", tmp_path / "model.vnpu"]
    subprocess.run(["prlimit", f"--as={512 << 20}", *compiler], check=True, timeout=120)


def test_a_models_names_cannot_command_the_terminal(tmp_path):
    model = make_model("y = Relu(x)", {"x": noise(2)})
    model.graph.node[0].name = "\033[1mnode"
    model.graph.node[0].output[0] = model.graph.output[0].name = "\033[2Jout"
    onnx.save(model, tmp_path / "model.onnx")
    for name in ("vnpu-run", "vnpu-compile"):
        printed = succeed(name, tmp_path / "model.onnx", "--explain")
        assert "u001b[" in printed
        assert "\033" not in printed
