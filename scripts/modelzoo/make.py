# SPDX-License-Identifier: MIT
"""Runs one recipe, in the Python environment that has its packages."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    recipe, source, folder = sys.argv[1:]
    try:
        importlib.import_module(f"modelzoo.recipes.{recipe}").make(source, Path(folder))
    except OSError as error:  # as which the hub's clients report failed downloads
        sys.exit(f"fetch-model: {source}: {error}")
