# SPDX-License-Identifier: MIT
"""One of timm's architectures with random weights."""

from pathlib import Path

import timm
import torch

from modelzoo.recipes.timm_classifier import export


def make(source: str, folder: Path) -> None:
    torch.manual_seed(0)
    network = timm.create_model(source)
    # Without measured batch statistics the activations fade, and any output would look right.
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.normal_(module.bias, std=0.2)
    with torch.no_grad():
        network.train()(torch.randn(4, 3, 224, 224))
    export(network, folder)
