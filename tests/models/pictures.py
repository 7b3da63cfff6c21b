# SPDX-License-Identifier: MIT
"""A test picture, and how the classifiers' own libraries prepare one."""

import numpy as np
from PIL import Image


def picture(width=97, height=61):
    """Smooth, colourful and without symmetry."""
    coarse = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def fit_square(image, size, crop, interpolation):
    resampling = Image.Resampling[interpolation.upper()]
    if not crop:
        return image.resize((size, size), resampling)
    width, height = (extent * int(size / crop) // min(image.size) for extent in image.size)
    left, top = round((width - size) / 2), round((height - size) / 2)
    return image.resize((width, height), resampling).crop((left, top, left + size, top + size))
