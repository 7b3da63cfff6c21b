# SPDX-License-Identifier: MIT
import pytest

from devkit import build


@pytest.fixture(scope="session", autouse=True)
def _simulator():
    build.targets(["vnpu_sim"])
