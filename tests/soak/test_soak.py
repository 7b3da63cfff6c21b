# SPDX-License-Identifier: MIT
"""The soak itself takes too long for every run. These show that it can fail, and repeat."""

import itertools
import os
import subprocess

import memory
import models
import numpy as np
import schedule

from devkit import build, host


def first_rounds(seed):
    return list(itertools.islice(schedule.rounds(seed), 50))


def test_a_seed_gives_one_schedule_with_every_trouble():
    assert first_rounds(1) == first_rounds(1) != first_rounds(2)
    assert {each.kind for round in first_rounds(1) for each in round} == set(schedule.TROUBLES)


def test_a_checker_notices_one_wrong_element(tmp_path):
    build.targets(["vnpu_sim"])
    models.write(tmp_path / "model", 0)
    expected = np.load(tmp_path / "model/y2.npy")
    expected.flat[7] += 0.1
    np.save(tmp_path / "model/y2.npy", expected)
    result = subprocess.run(
        [host.BUILD / "tests/vnpu-soak-client", "check", tmp_path / "model", tmp_path / "tally"],
        env=os.environ | {"VNPU_BACKEND": "sim"},
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert result.returncode == 1
    assert "wrong result: element 7" in result.stderr
    assert (tmp_path / "tally").read_text().split() == ["2", "0", "0"]


def test_a_steady_leak_is_growth_and_a_warm_up_is_not():
    samples = [{"leak": step, "warm-up": min(step, 10) * 10} for step in range(30)]
    assert memory.growing(samples) == ["leak"]
