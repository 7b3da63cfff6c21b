# SPDX-License-Identifier: MIT
"""Compares inference in the guest, through the whole stack, with ONNX Runtime on the host."""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import onnxruntime
from comparison import compare
from rows import HEADLINE, ROWS
from scenarios import SCENARIOS

from devkit import cache, host
from devkit.process import Error, output
from guest import Guest, Setting

NAMES = [*ROWS, *SCENARIOS]
HEADING = """\
                 ------ vnpu, guest ------  --- ONNX Runtime, host --           of host
                 median ms   p99 ms  CPU s  median ms   p99 ms  CPU s   ratio      peak"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ROW", help=f"default: {' '.join(NAMES)}")
    parser.add_argument("--threads", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    parser.add_argument("--turns", type=int, default=8, help="turns of each side (default 8)")
    parser.add_argument("--device-opts", default="", help="more properties, such as simd=avx2")
    parser.add_argument("--qemu", type=Path, help="a stock QEMU, as for vnpu-vm")
    parser.add_argument("--build", type=Path, default=host.ROOT / "build")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(NAMES):
        parser.error(f"there is no row {name!r}; the rows are {', '.join(NAMES)}")
    if arguments.threads < 1 or arguments.turns < 1:
        parser.error("--threads and --turns must be at least 1")
    arguments.names = arguments.names or NAMES
    arguments.build = arguments.build.absolute()
    return arguments


def describe_host(arguments: argparse.Namespace) -> dict[str, Any]:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peaks = output([arguments.build / "tests/vnpu-bench-peak", str(arguments.threads)])
    return {
        "cpu": cpu[1] if cpu else os.uname().machine,
        "threads": arguments.threads,
        "load_average": os.getloadavg()[0],
        "onnxruntime": onnxruntime.__version__,
        "peak_operations_per_second": json.loads(peaks),
    }


def print_comparison(name: str, result: dict[str, Any]) -> None:
    sides = "".join(
        f"{side['median_ms']:10.2f}{side['p99_ms']:9.2f}{side['cpu_seconds']:7.1f} "
        for side in (result["vnpu"], result["onnxruntime"])
    )
    share = f"{result['share_of_peak']:.0%}" if "share_of_peak" in result else "-"
    note = "  (ONNX Runtime in FP32)" if result["arithmetic"] == "bf16" else ""
    print(f"{name:16}{sides}{result['ratio']:7.2f}{share:>10}{note}", flush=True)


def print_figure(figure: dict[str, Any]) -> None:
    text = f"{figure['name']}: {figure['value']:.2f} {figure['unit']}"
    if "peer_value" in figure:
        share = figure["value"] / figure["peer_value"]
        text += f", {share:.3g} times {figure['peer']} ({figure['peer_value']:.2f})"
    print(text, flush=True)


def run_comparisons(
    arguments: argparse.Namespace, guest: Guest, scratch: Path, report: dict[str, Any]
) -> None:
    results = report["rows"]
    for name in (name for name in arguments.names if name in ROWS):
        if not results:
            print(HEADING)
        try:
            result = compare(ROWS[name], guest, arguments.threads, arguments.turns, scratch)
        except Error as error:
            results[name] = {"failure": str(error)}
            print(f"{name:16} FAILED: {error}", flush=True)
            continue
        peak = report["host"]["peak_operations_per_second"].get(result["arithmetic"])
        if peak and result["operations"]:
            result["share_of_peak"] = (
                result["operations"] / result["vnpu"]["median_ms"] * 1e3 / peak
            )
        results[name] = result
        print_comparison(name, result)

    if all("ratio" in results.get(name, {}) for name in HEADLINE):
        report["geometric_mean"] = statistics.geometric_mean(results[n]["ratio"] for n in HEADLINE)
        print(f"geometric mean of the {len(HEADLINE)} models: {report['geometric_mean']:.2f}")


def measure(arguments: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    setting = Setting(
        arguments.build, scratch, arguments.threads, arguments.device_opts, arguments.qemu
    )
    report: dict[str, Any] = {"host": describe_host(arguments), "rows": {}, "figures": []}
    with setting.guest() as guest:
        report["device"] = guest.ask("describe") | {"options": arguments.device_opts}
        print("{cpu}, {threads} threads, ONNX Runtime {onnxruntime}\n".format(**report["host"]))
        run_comparisons(arguments, guest, scratch, report)

    for name in (name for name in arguments.names if name in SCENARIOS):
        for figure in SCENARIOS[name](setting):
            report["figures"].append(figure)
            print_figure(figure)
    return report


def main() -> None:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="bench-", dir=arguments.build) as scratch:
            report = measure(arguments, Path(scratch))
    except (Error, OSError) as error:
        sys.exit(f"bench: {error}")
    cache.update_file(arguments.build / "bench.json", json.dumps(report, indent=2).encode() + b"\n")
    sys.exit(any("failure" in result for result in report["rows"].values()))


if __name__ == "__main__":
    main()
