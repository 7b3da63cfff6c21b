# SPDX-License-Identifier: MIT
"""What the PyTorch recipes share."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch


@dataclass(frozen=True)
class Classifier:
    """The contents of classifier.json, which tells vnpu-classify how to prepare an image."""

    size: int
    crop: float | None  # the central share of the shorter side to keep; None stretches instead
    interpolation: str
    mean: Sequence[float]
    std: Sequence[float]
    labels: Sequence[str]


def export_classifier(network: torch.nn.Module, classifier: Classifier, folder: Path) -> None:
    torch.onnx.export(
        network.eval(),
        (torch.zeros(2, 3, classifier.size, classifier.size),),
        folder / "model.onnx",
        input_names=["pixels"],
        output_names=["logits"],
        dynamic_shapes=({0: torch.export.Dim("batch")},),
        verbose=False,
    )
    (folder / "classifier.json").write_text(json.dumps(asdict(classifier)))
