# SPDX-License-Identifier: MIT
"""An ONNX file and its tokeniser, as published. The source is OWNER/REPOSITORY/FILE."""

import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download


def copy_from_hub(repository: str, file: str, destination: Path) -> None:
    shutil.copyfile(hf_hub_download(repository, file), destination)


def make(source: str, folder: Path) -> None:
    owner, name, file = source.split("/", 2)
    copy_from_hub(f"{owner}/{name}", file, folder / "model.onnx")
    copy_from_hub(f"{owner}/{name}", "tokenizer.json", folder / "tokenizer.json")
