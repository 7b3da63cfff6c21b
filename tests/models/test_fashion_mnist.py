# SPDX-License-Identifier: MIT
import gzip
import re
from pathlib import Path

import numpy as np
import pytest

from devkit import host
from modelzoo.reference import open_session, relative_error

MODEL = host.ROOT / "samples/models/fashion-mnist.onnx"
DATA = Path("/usr/share/datasets/fashion-mnist")


def read_bytes(name, header):
    return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), np.uint8, offset=header)


def read_images(name):
    return read_bytes(name, 16).reshape(-1, 1, 28, 28).astype(np.float32) / 255


@pytest.fixture(scope="module")
def labels():
    return read_bytes("t10k-labels-idx1-ubyte.gz", 8)


@pytest.fixture(scope="module")
def expected():
    session = open_session(MODEL)
    batches = np.split(read_images("t10k-images-idx3-ubyte.gz"), 50)
    return np.concatenate([session.run(None, {"image": batch})[0] for batch in batches])


def test_the_guest_classifies_the_test_set_as_onnx_runtime_does(guest, tmp_path, labels, expected):
    # This batch size leaves a shorter batch at the end.
    printed = guest("vnpu-fashion-mnist", MODEL, "--batch", "300", "--logits", "logits.npy")
    logits = np.load(tmp_path / "logits.npy")
    assert relative_error(logits, expected) <= 1e-4

    accuracy = 100 * np.mean(logits.argmax(1) == labels)
    assert accuracy >= 90
    assert f"\naccuracy: {accuracy:.2f}%\n" in printed
    assert re.search(r"^device: .*label: ankle boot.* \d+ images per second$", printed, re.S)


def test_reduced_precision_loses_under_one_point(guest, tmp_path, labels, expected):
    np.save(tmp_path / "sample.npy", read_images("train-images-idx3-ubyte.gz")[:256])
    script = """set -e
        vnpu-compile "$1" --precision fp16 -o fp16.vnpu
        vnpu-compile "$1" --precision bf16 -o bf16.vnpu
        vnpu-compile "$1" --precision int8 --calibrate image=sample.npy -o int8.vnpu
        for name in fp16 bf16 int8; do vnpu-fashion-mnist $name.vnpu --logits $name.npy; done
    """
    guest("sh", "-c", script, "sh", MODEL)
    for name in ("fp16", "bf16", "int8"):
        logits = np.load(tmp_path / f"{name}.npy")
        accuracy, error = np.mean(logits.argmax(1) == labels), relative_error(logits, expected)
        print(f"{name}: accuracy {accuracy:.2%}, largest difference {error:.1e}")
        assert error > 1e-5, f"{name} ran in FP32"
        assert accuracy > np.mean(expected.argmax(1) == labels) - 0.01
