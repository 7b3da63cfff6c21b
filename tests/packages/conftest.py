# SPDX-License-Identifier: MIT
import shutil

import pytest

from devkit import deb, host
from roots import Root


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    """A minimal system of this one's release, with the account `user` and the packages in /debs."""
    root = Root.create(host.debian_release(), tmp_path_factory.mktemp("system") / "root")
    shutil.copytree(deb.FOLDER, root.path / "debs")
    root.run("useradd --create-home user")
    return root
