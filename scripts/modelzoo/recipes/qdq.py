# SPDX-License-Identifier: MIT
"""A classifier's folder, quantised by ONNX Runtime to U8 activations and I8 weights."""

import shutil
from pathlib import Path

import numpy as np
from onnxruntime import quantization


class Noise:
    """A calibration data reader."""

    def __init__(self) -> None:
        images = np.random.default_rng(0).standard_normal((4, 1, 3, 224, 224), np.float32)
        self._batches = ({"pixels": image} for image in images)

    def get_next(self) -> object:
        return next(self._batches, None)


def make(source: str, folder: Path) -> None:
    quantization.quantize_static(
        Path(source, "model.onnx"),
        folder / "model.onnx",
        Noise(),
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
    )
    shutil.copy(Path(source, "classifier.json"), folder)
