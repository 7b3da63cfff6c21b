# SPDX-License-Identifier: MIT
"""The runs by name."""

from devkit.ecosystem import igt, stock_qemu
from devkit.process import Error, say
from devkit.testing import reports

_RUNS = {"igt": igt.run, "stock-qemu": stock_qemu.run}


def test(names: list[str]) -> bool:
    for name in names:
        if name not in _RUNS:
            raise Error(f"there is no run {name!r}; these are: {' '.join(_RUNS)}")
    summaries = {}
    for name in names or _RUNS:
        try:
            summaries[name] = _RUNS[name]()
        except Error as error:
            say(str(error))
            summaries[name] = reports.Summary(failed_runs=["its set-up"])
    return reports.print_table(summaries)
