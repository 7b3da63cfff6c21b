# SPDX-License-Identifier: MIT
"""Adds up the JUnit reports of ctest, which knows runs, and of the runs, which know tests."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree


def folder_of(build: Path) -> Path:
    return build / "test-reports"


def path_of(run: str, build: Path) -> Path:
    return folder_of(build) / (re.sub(r"[^\w.-]+", "_", run) + ".xml")


def _outcome(case: ElementTree.Element) -> str:
    if (skip := case.find("skipped")) is not None:
        return "failed as expected" if skip.get("type") == "pytest.xfail" else "skipped"
    return "passed" if case.find("failure") is None and case.find("error") is None else "failed"


def counts_in(report: Path) -> Counter[str]:
    try:
        return Counter(map(_outcome, ElementTree.parse(report).iter("testcase")))
    except (FileNotFoundError, ElementTree.ParseError):
        # A program that was cut short leaves no report, or half of one.
        return Counter()


@dataclass
class Summary:
    counts: Counter[str] = field(default_factory=Counter)
    failed_runs: list[str] = field(default_factory=list)

    @property
    def is_success(self) -> bool:
        return self.counts["passed"] > 0 and not self.failed_runs

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(self.counts + other.counts, self.failed_runs + other.failed_runs)

    def __str__(self) -> str:
        totals = f"{self.counts['passed']} passed, {self.counts['failed']} failed"
        if self.counts["skipped"]:
            totals += f", {self.counts['skipped']} skipped"
        return "\n".join([*(f"FAILED {name}" for name in self.failed_runs), totals])


def summarise(ctest_report: Path, report_of: Callable[[str], Path]) -> Summary:
    summary = Summary()
    for run in ElementTree.parse(ctest_report).iter("testcase"):
        name = run.attrib["name"]
        counts = counts_in(report_of(name))
        if run.get("status") != "run" or counts["failed"]:
            # A crash, a time-out or a kernel warning is a failure that no test's entry shows.
            counts["failed"] = max(counts["failed"], 1)
            summary.failed_runs.append(name)
        summary.counts += counts
    summary.failed_runs.sort()
    return summary


def skipped_in(report: Path) -> list[str]:
    """Names the tests that a Catch2 program has skipped, each with its reason."""
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else ()
    return [
        f"{case.get('name')}: {(skip.text or '').strip().splitlines()[1].strip()}"
        for case in cases
        if (skip := case.find("skipped")) is not None
    ]


def print_table(summaries: dict[str, Summary]) -> bool:
    """Prints a line of counts for each, and returns whether all are successes."""
    print()
    for title, summary in summaries.items():
        print("\n".join(f"{title}: {line}" for line in str(summary).splitlines()))
    return all(summary.is_success for summary in summaries.values())
