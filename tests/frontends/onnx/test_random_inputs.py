# SPDX-License-Identifier: MIT
"""vnpu-run checks that a run is possible before it makes up its inputs."""

import onnx
import pytest

from harness import make_model, noise, refuse, succeed

SCAN = """s, y = Scan<num_scan_inputs=1, body = step (float[8] sum, float[8] row)
    => (float[8] next, float[8] each) { next = Add(sum, row) each = Neg(next) }>(zero, x)"""


@pytest.mark.parametrize(
    ("body", "extent", "message"),
    [
        ("y = Neg(x)", 2**35, 'with "x", the random inputs need 1099511627776 bytes'),
        ("y = Neg(x)", 2**63 - 1, 'with "x", the random inputs need'),
        ("t = Transpose(x) y = MatMul(x, t)", 300_000, "no room"),
        (SCAN, 3_000_000, "has 3000000 iterations"),
    ],
)
def test_an_extent_that_cannot_run_is_refused(tmp_path, body, extent, message):
    path = tmp_path / "model.onnx"
    onnx.save(make_model(body, {"x": noise(1, 8)}, {"zero": noise(8)}, dynamic=[0]), path)
    assert message in refuse("vnpu-run", path, "--repeat=1", f"--dim=x0={extent}")


def test_a_large_input_that_fits_runs(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(make_model("y = Neg(x)", {"x": noise(1, 8)}, dynamic=[0]), path)
    assert "float32[300000,8]" in succeed("vnpu-run", path, "--repeat=1", "--dim=x0=300000")
