# SPDX-License-Identifier: MIT
import io

import numpy as np
import pytest
from pictures import fit_square, picture
from PIL import ExifTags, Image, ImageOps

# JPEG leaves the inverse transform's rounding and the chroma filter to the decoder.
JPEG_LEVELS = 4


def loaded(probe, path, *options):
    result = probe("image", path, *options)
    assert result.returncode == 0, result.stderr
    return np.asarray(Image.open(io.BytesIO(result.stdout)), int)


def as_shown(path):
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def assert_close(actual, expected, levels):
    np.testing.assert_allclose(actual, np.asarray(expected, int), rtol=0, atol=levels)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("colour.png", "RGB", {}),
        ("grey.png", "L", {}),
        ("one-bit.png", "1", {}),
        ("alpha.png", "RGBA", {}),
        ("grey-alpha.png", "LA", {}),
        ("palette.png", "P", {}),
        ("palette-alpha.png", "P", {"transparency": bytes(range(256))}),
        ("baseline.jpg", "RGB", {}),
        ("progressive.jpg", "RGB", {"progressive": True}),
        ("grey.jpg", "L", {}),
        ("print.jpg", "CMYK", {}),
        ("misnamed.jpg", "RGB", {"format": "PNG"}),
    ],
)
def test_an_image_loads_as_a_viewer_shows_it(probe, tmp_path, name, mode, options):
    image = picture().convert(mode)
    if mode.endswith("A"):
        image.putalpha(picture().getchannel("G").rotate(180))
    image.save(tmp_path / name, **options)
    levels = JPEG_LEVELS if name.endswith(".jpg") else 1
    assert_close(loaded(probe, tmp_path / name), as_shown(tmp_path / name), levels)


def test_sixteen_bit_grey_keeps_its_brightness(probe, tmp_path):
    grey = picture().convert("L")
    Image.fromarray(np.asarray(grey, np.uint16) * 257).save(tmp_path / "deep.png")
    assert_close(loaded(probe, tmp_path / "deep.png"), grey.convert("RGB"), 0)


@pytest.mark.parametrize("name", ["turned.jpg", "turned.png"])
def test_every_exif_orientation_is_applied(probe, tmp_path, name):
    for orientation in range(10):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[ExifTags.Base.Orientation] = orientation
        picture().save(tmp_path / name, exif=exif)
        assert_close(loaded(probe, tmp_path / name), as_shown(tmp_path / name), JPEG_LEVELS)


@pytest.mark.parametrize("size", [(640, 427), (333, 1000), (50, 30), (1, 1), (3000, 2)])
@pytest.mark.parametrize(("crop", "interpolation"), [(0.95, "bicubic"), (0, "bilinear")])
def test_scaling_matches_pillow(probe, tmp_path, size, crop, interpolation):
    noise = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)
    image = Image.fromarray(noise)
    image.save(tmp_path / "noise.png")
    options = ["--size=64", f"--crop={crop}"] + ["--bicubic"] * (interpolation == "bicubic")
    actual = loaded(probe, tmp_path / "noise.png", *options)
    assert_close(actual, fit_square(image, 64, crop, interpolation), 1)


def test_a_file_that_is_no_image_is_refused_by_name(probe, tmp_path):
    picture().save(tmp_path / "whole.png")
    picture().save(tmp_path / "whole.jpg")
    picture().save(tmp_path / "other.webp")
    for suffix in ("png", "jpg"):
        whole = (tmp_path / f"whole.{suffix}").read_bytes()
        (tmp_path / f"cut.{suffix}").write_bytes(whole[: len(whole) * 3 // 4])
    (tmp_path / "empty.png").touch()
    (tmp_path / "folder.png").mkdir()
    for name, cause in [
        ("other.webp", "neither a JPEG nor a PNG"),
        ("empty.png", "neither a JPEG nor a PNG"),
        ("cut.png", "cannot be decoded"),
        ("cut.jpg", "cannot be decoded"),
        ("folder.png", "Is a directory"),
        ("absent.png", "No such file"),
    ]:
        result = probe("image", tmp_path / name)
        assert result.returncode == 1, name
        assert name in result.stderr.decode()
        assert cause in result.stderr.decode()
