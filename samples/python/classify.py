#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Classifies Fashion-MNIST's test images with the vnpu package."""

import argparse
import gzip
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import vnpu

MODEL = Path(__file__).resolve().parents[1] / "models/fashion-mnist.onnx"
BATCH = 250


def read_idx(path: Path, header_size: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_size)


def classify(folder: Path, count: int) -> None:
    images = read_idx(folder / "t10k-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)[:count]
    labels = read_idx(folder / "t10k-labels-idx1-ubyte.gz", 8)[:count]
    model = vnpu.Model(MODEL)
    correct = 0
    for start in range(0, len(images), BATCH):
        pixels = images[start : start + BATCH] / np.float32(255)
        (scores,) = model.run({model.inputs[0].name: pixels})
        correct += int(np.sum(scores.argmax(axis=1) == labels[start : start + BATCH]))
    print(f"{correct} of {len(images)} right, on {model.context.device.name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", action="version", version=vnpu.__version__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--count", type=int, default=10000, help="images to classify")
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("--count must be at least 1")
    try:
        classify(arguments.data, arguments.count)
    except (vnpu.Error, OSError, EOFError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
