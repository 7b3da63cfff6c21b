# SPDX-License-Identifier: MIT
import gzip
from pathlib import Path

import numpy as np
import pytest
from harness import infer

from devkit import host

DATASET = Path("/usr/share/datasets/fashion-mnist")


def save_images(part, count, path):
    with gzip.open(DATASET / f"{part}-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(16 + count * 28 * 28)[16:], np.uint8)
    np.save(path, pixels.reshape(count, 1, 28, 28) / np.float32(255))
    return path


@pytest.mark.slow
def test_int8_loses_under_a_point_on_fashion_mnist(tmp_path):
    labels = list(gzip.decompress((DATASET / "t10k-labels-idx1-ubyte.gz").read_bytes())[8:])
    images = save_images("t10k", len(labels), tmp_path / "test.npy")
    samples = save_images("train", 256, tmp_path / "samples.npy")

    def accuracy(*options):
        model = host.ROOT / "samples/models/fashion-mnist.onnx"
        logits, _ = infer(tmp_path, [model, "-i", images, *options])
        return 100 * np.mean(logits.argmax(axis=1) == labels)

    full, reduced = accuracy(), accuracy("--precision", "int8", "--calibrate", samples)
    print(f"float32: {full:.2f}%, int8: {reduced:.2f}%")
    assert full > 90
    assert reduced > full - 1
