# SPDX-License-Identifier: MIT
import gzip
import re
from pathlib import Path

import numpy as np

from devkit import host
from modelzoo.reference import open_session, relative_error

MODEL = host.ROOT / "samples/models/fashion-mnist.onnx"
DATA = Path("/usr/share/datasets/fashion-mnist")


def read_bytes(name, header):
    return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), np.uint8, offset=header)


def test_the_guest_classifies_the_test_set_as_onnx_runtime_does(guest, tmp_path):
    pixels = read_bytes("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)
    labels = read_bytes("t10k-labels-idx1-ubyte.gz", 8)
    session = open_session(MODEL)
    batches = np.split(pixels.astype(np.float32) / 255, 50)
    expected = np.concatenate([session.run(None, {"image": batch})[0] for batch in batches])

    # This batch size leaves a shorter batch at the end.
    printed = guest("vnpu-fashion-mnist", MODEL, "--batch", "300", "--logits", "logits.npy")
    logits = np.load(tmp_path / "logits.npy")
    assert relative_error(logits, expected) <= 1e-4

    accuracy = 100 * np.mean(logits.argmax(1) == labels)
    assert accuracy >= 90
    assert f"\naccuracy: {accuracy:.2f}%\n" in printed
    assert re.search(r"^device: .*label: ankle boot.* \d+ images per second$", printed, re.S)
