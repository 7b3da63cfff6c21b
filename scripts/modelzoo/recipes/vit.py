# SPDX-License-Identifier: MIT
"""A Vision Transformer for image classification."""

from pathlib import Path

import transformers

from modelzoo.recipes.exporting import Classifier, export_classifier


def make(source: str, folder: Path) -> None:
    network = transformers.AutoModelForImageClassification.from_pretrained(source)
    processor = transformers.AutoImageProcessor.from_pretrained(source)
    config = network.config
    classifier = Classifier(
        size=config.image_size,
        crop=None,
        interpolation="bilinear",
        mean=processor.image_mean,
        std=processor.image_std,
        labels=[config.id2label[i] for i in range(config.num_labels)],
    )
    export_classifier(network, classifier, folder)
