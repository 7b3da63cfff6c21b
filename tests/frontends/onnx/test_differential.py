# SPDX-License-Identifier: MIT
"""Random graphs give ONNX Runtime's results, NaN and infinity too, with the passes and without.

VNPU_GRAPHS=N tries N graphs instead of the usual number.
"""

import os
import shlex
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from random_graphs import RandomGraph

from harness import in_guest, save, session, succeed

GRAPHS = int(os.environ.get("VNPU_GRAPHS", "240"))
GRAPHS_IN_GUEST = 12
MODES = {"passes": [], "plain": ["--no-passes"]}


@dataclass
class Expectation:
    values: np.ndarray
    slack: np.ndarray  # infinite where rounding decides whether the value is finite

    def mismatches(self, actual):
        assert (actual.dtype, actual.shape) == (self.values.dtype, self.values.shape)
        return ~(distance(actual, self.values) <= self.slack)


def distance(a, b):
    a, b = a.astype(np.float64), b.astype(np.float64)
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    with np.errstate(invalid="ignore"):
        return np.where(same, 0, np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf))


def expect(graph):
    """Sums may be reordered, so an element may be off by what rounding the inputs does to it."""
    reference = session(graph.model(graph.outputs))
    results = reference.run(None, graph.inputs)
    epsilon = float(np.finfo(graph.dtype).eps)
    spreads = [np.zeros(result.shape) for result in results]
    random = np.random.default_rng(0)
    for _ in range(12):
        nudged = {
            name: (value * (1 + epsilon * random.integers(-2, 3, value.shape))).astype(value.dtype)
            for name, value in graph.inputs.items()
            if value.dtype == graph.dtype
        }
        moved = reference.run(None, graph.inputs | nudged)
        for spread, result, other in zip(spreads, results, moved, strict=True):
            np.maximum(spread, distance(result, other), out=spread)
    sizes = [np.nan_to_num(np.abs(result.astype(float)), posinf=0) + 1 for result in results]
    # ONNX Runtime's erf and tanh are themselves only good to about a millionth.
    share = max(8 * epsilon, 4e-6)
    return [
        Expectation(result, 4 * spread + share * size * (result.dtype == graph.dtype))
        for result, spread, size in zip(results, spreads, sizes, strict=True)
    ]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """For each seed: its graph, its folder, vnpu-run's arguments and the expectations."""
    made = {}
    for seed in range(GRAPHS):
        graph, folder = RandomGraph(seed), tmp_path_factory.mktemp(f"seed-{seed}-")
        arguments = save(folder, graph.model(graph.outputs), graph.inputs)
        made[seed] = (graph, folder, arguments, expect(graph))
    return made


def failures(cases, seeds, place):
    found = []
    for seed in seeds:
        graph, folder, _, expectations = cases[seed]
        for mode in MODES:
            for index, expectation in enumerate(expectations):
                actual = np.load(folder / f"{place}-{mode}/output_{index}.npy")
                if (wrong := expectation.mismatches(actual)).any():
                    found.append(
                        f"seed {seed}, {mode}, {graph.dtype.__name__} {graph.pieces}: "
                        f"{wrong.sum()} wrong, such as {actual[wrong][0]} "
                        f"for {expectation.values[wrong][0]}"
                    )
    return found


def commands(cases, seeds, place):
    for seed in seeds:
        _, folder, arguments, _ = cases[seed]
        for mode, options in MODES.items():
            yield ["vnpu-run", *arguments, *options, "-o", folder / f"{place}-{mode}"]


def test_random_graphs_give_the_results_of_onnx_runtime(cases):
    for command in commands(cases, cases, "sim"):
        succeed(*command)
    found = failures(cases, cases, "sim")
    assert not found, "\n".join(found)


def test_they_do_in_the_guest(cases, tmp_path_factory):
    seeds = range(GRAPHS_IN_GUEST)
    lines = (shlex.join(map(str, command)) for command in commands(cases, seeds, "guest"))
    in_guest(" && ".join(lines), tmp_path_factory.getbasetemp())
    assert failures(cases, seeds, "guest") == []


def test_the_graphs_reach_special_values_and_leave_little_unchecked(cases):
    counts = Counter()
    for *_, expectations in cases.values():
        for expectation in expectations:
            values = expectation.values.astype(float)
            is_tight = expectation.slack <= 0.05 * (np.nan_to_num(np.abs(values), posinf=0) + 1)
            counts["all"] += values.size
            counts["tight"] += is_tight.sum()
            counts["nan"] += (is_tight & np.isnan(values)).sum()
            counts["infinite"] += (is_tight & np.isinf(values)).sum()
            counts["huge"] += (is_tight & np.isfinite(values) & (np.abs(values) > 1e20)).sum()
    assert counts["tight"] > 0.95 * counts["all"]
    assert min(counts["nan"], counts["infinite"], counts["huge"]) > 50
