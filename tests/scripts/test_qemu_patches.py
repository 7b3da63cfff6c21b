# SPDX-License-Identifier: MIT
"""A change to QEMU is made, or the set-up stops. None is left out."""

import pytest

from devkit.process import Error
from devkit.setup import qemu

PATCH = "--- a/file.c\n+++ b/file.c\n@@ -1,3 +1,3 @@\n one\n-old\n+new\n three\n"


@pytest.fixture
def patched(tmp_path):
    def apply(text):
        (tmp_path / "fix.patch").write_text(PATCH)
        (tmp_path / "file.c").write_text(text)
        qemu.apply_patch(tmp_path / "fix.patch", tmp_path)
        return (tmp_path / "file.c").read_text()

    return apply


def test_a_patch_applies_where_its_lines_have_moved(patched):
    assert patched("zero\none\nold\nthree\n") == "zero\none\nnew\nthree\n"


@pytest.mark.parametrize("text", ["one\nother\nthree\n", "one\nnew\nthree\n", "two\nold\nthree\n"])
def test_a_patch_that_does_not_fit_is_named_with_its_file(patched, text):
    with pytest.raises(Error, match=r"(?s)fix\.patch does not apply.*file\.c"):
        patched(text)
