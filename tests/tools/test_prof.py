# SPDX-License-Identifier: MIT
"""vnpu-prof on unmodified programs in a guest, and the files that it writes."""

import json
import re
import subprocess
from collections import defaultdict
from itertools import pairwise

import numpy as np
import onnx
import pytest

from devkit.host import BUILD

NAME = "</script><img src=x onerror=alert(1)>\"'\\\033[2J\u00e9<!--"
ROWS, INNER, COLUMNS = 64, 128, 256


def profile(guest, folder, name, command, options="--no-roofs"):
    status, text = guest.attempt(f"vnpu-prof -o {name} {options} -- {command}")
    return status, text, json.loads((folder / name / "summary.json").read_text())


def nanoseconds(microseconds):
    return round(microseconds * 1000)


@pytest.fixture(scope="module")
def model_run(guest, folder):
    a, c = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [ROWS, width])
        for name, width in [("a", INNER), ("c", COLUMNS)]
    )
    b = onnx.numpy_helper.from_array(np.ones((INNER, COLUMNS), np.float32), "b")
    node = onnx.helper.make_node("MatMul", ["a", "b"], ["c"], name=NAME)
    graph = onnx.helper.make_graph([node], "graph", [a], [c], [b])
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets), folder / "model.onnx")
    status, text, summary = profile(guest, folder, "model", "vnpu-run model.onnx --repeat 3", "")
    assert status == 0, text
    return text, summary


def test_a_node_has_the_operations_that_its_shapes_imply(model_run):
    _, summary = model_run
    (node,) = (row for row in summary["nodes"] if row["name"].startswith("matmul:"))
    (runs,) = (row["count"] for row in summary["calls"] if row["name"] == "vnpu_executable_run")
    assert node["name"] == f'matmul: MatMul "{NAME}"'
    assert node["count"] == runs >= 3
    assert node["operations"] == runs * 2 * ROWS * INNER * COLUMNS
    assert node["bytes"] >= runs * 4 * (ROWS * INNER + INNER * COLUMNS + ROWS * COLUMNS)
    assert 0 < node["tile_use"] <= 1
    assert summary["roofs"]["bytes_per_ns"] > 0
    assert set(summary["roofs"]["operations_per_ns"]) == {"float32", "bfloat16", "int8"}
    assert summary["warnings"] == []


def test_a_name_stays_text_in_the_terminal_and_the_report(model_run, folder):
    text, summary = model_run
    assert "onerror" in text
    assert "\033" not in text
    page = (folder / "model/report.html").read_text()
    tables, timeline = re.findall(r'<script type="application/json"[^>]*>([^<]*)</script>', page)
    assert json.loads(tables) == summary
    assert any(NAME in string for string in json.loads(timeline)["strings"])
    assert not re.search(r"<img|<link|<script src|innerHTML", page)


@pytest.mark.usefixtures("model_run")
def test_arrows_lead_from_a_call_to_each_tile_and_slices_nest(folder):
    events = json.loads((folder / "model/trace.json").read_text())["traceEvents"]
    place = lambda event: (event["pid"], event["tid"], event["ts"])  # noqa: E731
    slices = {place(event): event for event in events if event["ph"] == "X"}
    sources = {event["id"]: slices[place(event)] for event in events if event["ph"] == "s"}
    causes = {place(event): sources[event["id"]] for event in events if event["ph"] == "f"}

    tiles = [event for event in slices.values() if event["cat"] == "tile"]
    assert tiles
    for event in tiles:
        chain = [event]
        while place(chain[-1]) in causes:
            chain.append(causes[place(chain[-1])])
        assert [link["cat"] for link in chain] == ["tile", "kernel", "firmware", "driver", "call"]

    tracks = defaultdict(list)
    for event in slices.values():
        start = nanoseconds(event["ts"])
        tracks[event["pid"], event["tid"]].append((start, start + nanoseconds(event["dur"])))
    for spans in tracks.values():
        for (_, end), (next_start, next_end) in pairwise(sorted(spans)):
            assert next_start >= end or next_end <= end


def test_the_tables_kernel_times_agree_with_event_timings(guest, folder):
    status, text, summary = profile(guest, folder, "timed", '"$workload" timed', "--top 0")
    assert status == 0
    by_events = [int(line) for line in text.splitlines()[:10]]
    by_range = {row["name"]: row["time_ns"] for row in summary["nodes"]}
    by_table = [by_range[str(launch)] for launch in range(10)]
    assert [(row["name"], row["time_ns"]) for row in summary["kernels"]] == [
        ("spin", sum(by_table))
    ]
    # The events also hold the way from one job to the next, which a busy host can stretch.
    shares = [ours / theirs for ours, theirs in zip(by_table, by_events, strict=True)]
    assert min(by_table) >= 20_000_000
    assert max(shares) <= 1, shares


def test_children_are_traced_once_and_the_status_is_the_commands(guest, folder):
    script = """sh -c '"$0" fork; VNPU_VISIBLE_DEVICES=1 "$0" fork; exit 7' "$workload" """
    status, _, summary = profile(guest, folder, "children", script)
    assert (status, summary["warnings"]) == (7, [])
    assert [row["count"] for row in summary["kernels"]] == [2]
    assert len(set(re.findall('"NPU [^"]*"', (folder / "children/trace.json").read_text()))) == 2


def test_a_program_that_is_ended_still_has_a_profile(guest, folder):
    status, _ = guest.attempt(
        'vnpu-prof -o ended -- "$workload" busy >/run/ready & read _ </run/ready; kill $!; wait $!'
    )
    summary = json.loads((folder / "ended/summary.json").read_text())
    assert status == 128 + 15
    assert summary["kernels"][0]["count"] > 0
    assert "did not exit normally" in summary["warnings"][0]


def test_a_full_disk_leaves_the_old_report(guest):
    guest.run("mkdir /run/small && mount -t tmpfs -o size=12k none /run/small")
    guest.run("echo old >/run/small/report.html")
    status, text = guest.attempt("vnpu-prof -o /run/small -- true")
    assert status == 1
    assert "report.html: No space left" in text
    assert guest.run("cat /run/small/report.html; ls /run/small") == "old\nreport.html\n"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 1, "give a command"),
        (["--top=x", "true"], 1, "whole number"),
        (["-o", "/dev/null/x", "true"], 1, "/dev/null/x"),
        (["./absent"], 127, "cannot run ./absent"),
        (["true"], 0, "no call to libvnpu"),
    ],
)
def test_what_gives_no_profile_is_explained(tmp_path, arguments, status, cause):
    command = [BUILD / "bin/vnpu-prof", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == status
    assert cause in result.stderr
