# SPDX-License-Identifier: MIT
"""An ImageNet classifier of timm's."""

from pathlib import Path

import timm
import torch

from modelzoo.recipes.exporting import Classifier, export_classifier


def export(network: torch.nn.Module, folder: Path) -> None:
    config = timm.data.resolve_model_data_config(network)
    imagenet = timm.data.ImageNetInfo()
    classifier = Classifier(
        size=config["input_size"][-1],
        crop=config["crop_pct"],
        interpolation=config["interpolation"],
        mean=config["mean"],
        std=config["std"],
        labels=[imagenet.index_to_description(i) for i in range(imagenet.num_classes())],
    )
    export_classifier(network, classifier, folder)


def make(source: str, folder: Path) -> None:
    export(timm.create_model(f"hf_hub:{source}", pretrained=True), folder)
