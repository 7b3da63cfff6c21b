# SPDX-License-Identifier: MIT
import shlex

import pytest

from devkit.host import BUILD
from guest import Guest


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tools")


@pytest.fixture(scope="session")
def guest(folder):
    with Guest(folder, "--devices=2", "--device-opts=tiles=2,threads=2,vram=256M") as machine:
        machine.run(
            f"workload={shlex.quote(str(BUILD / 'tests/vnpu-tools-workload'))}; mkfifo /run/ready"
        )
        yield machine
