# SPDX-License-Identifier: MIT
"""Which models there are, and getting one into the cache."""

import os
from dataclasses import dataclass
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, run, say
from devkit.setup import packages

# Raise this when a recipe changes what it writes.
_RECIPES_VERSION = 1


@dataclass(frozen=True)
class Model:
    description: str
    recipe: str  # a module in recipes/, with make(source, folder)
    source: str
    environment: str = "export"
    derived: bool = False  # the source is another entry


MODELS = {
    "resnet18": Model("ResNet-18 image classifier", "timm_classifier", "timm/resnet18.a1_in1k"),
    "resnet50": Model("ResNet-50 image classifier", "timm_classifier", "timm/resnet50.a1_in1k"),
    "resnet50-int8": Model(
        "ResNet-50 as QDQ, calibrated on noise: for timing", "qdq", "resnet50", "test", True
    ),
    "mobilenetv2": Model(
        "MobileNetV2 with seeded weights: for timing", "seeded", "mobilenetv2_100"
    ),
    "vit-base": Model("ViT-base image classifier", "vit", "google/vit-base-patch16-224"),
    "minilm": Model(
        "all-MiniLM-L6-v2 sentence encoder",
        "ready_made",
        "Xenova/all-MiniLM-L6-v2/onnx/model.onnx",
        "test",
    ),
    "minilm-int8": Model(
        "all-MiniLM-L6-v2, quantised",
        "ready_made",
        "Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx",
        "test",
    ),
    "gpt2": Model("GPT-2 language model", "language_model", "openai-community/gpt2"),
    "smollm2": Model(
        "SmolLM2-135M-Instruct chat model", "language_model", "HuggingFaceTB/SmolLM2-135M-Instruct"
    ),
    "whisper-tiny": Model(
        "Whisper-tiny speech encoder and decoder", "whisper", "openai/whisper-tiny"
    ),
}


def _python(environment: str) -> str | Path:
    own = os.environ.get("VNPU_EXPORT_PYTHON") if environment == "export" else None
    return own or packages.python_environment(environment) / "python"


def fetch(name: str) -> Path:
    """Returns the model's folder, after downloading and exporting it if that is still to do."""
    if name not in MODELS:
        raise Error(f"there is no model {name!r}; the models are {', '.join(MODELS)}")
    model = MODELS[name]

    def fill(folder: Path) -> None:
        source = fetch(model.source) if model.derived else model.source
        python = _python(model.environment)
        say(f"fetching {name} from {source}")
        search_path = {"PYTHONPATH": str(host.ROOT / "scripts")}
        run([python, "-m", "modelzoo.make", model.recipe, source, folder], env=search_path)

    return cache.entry(f"models-{_RECIPES_VERSION}/{name}", fill)
