#!/usr/bin/env python3
"""Measures pozzolan beside its peers on this machine.

With no section named, it measures all, writes benches/results.json, and rewrites the figures in
the README and docs/benchmarks.md. With some named, it only prints their tables.
"""

import argparse
import subprocess
import sys
from dataclasses import replace

from suite import pages
from suite.process import BenchmarkError
from suite.results import PUBLISHED, Conditions, Results
from suite.section import measure
from suite.sections import SECTIONS
from suite.tools import WORK, Tools

# A whole run saves itself here after each section.
UNFINISHED = WORK / "unfinished.json"


def resumed(conditions: Conditions) -> Results:
    """Returns the unfinished run, which must be of this machine and revision."""
    if not UNFINISHED.exists():
        raise BenchmarkError("there is no unfinished run")
    results = Results.load(UNFINISHED)
    if replace(results.conditions, date=conditions.date) != conditions:
        raise BenchmarkError(f"the unfinished run had other conditions: {results.conditions}")
    return results


def measure_all(resume: bool) -> None:
    conditions = Conditions.read()
    if conditions.revision.endswith("-dirty"):
        raise BenchmarkError("commit your changes first, so that the results name their revision")
    results = resumed(conditions) if resume else Results(conditions)
    tools = Tools()
    prepared = [section.prepare(tools) for section in SECTIONS.values()]
    for cases in prepared:
        if any(case.name not in results.cases for case in cases):
            results.cases |= measure(cases)
            results.save(UNFINISHED)
    UNFINISHED.replace(PUBLISHED)
    pages.publish(results)


def measure_some(names: list[str]) -> None:
    tools = Tools()
    prepared = {name: SECTIONS[name].prepare(tools) for name in names}
    for name, cases in prepared.items():
        results = Results(Conditions.read(), measure(cases))
        for table in SECTIONS[name].tables.values():
            print(table(results), end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--resume", action="store_true", help="go on with a whole run that stopped")
    modes.add_argument(
        "--publish", action="store_true", help="only rewrite the docs from benches/results.json"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    if arguments.sections and (arguments.resume or arguments.publish):
        parser.error("--resume and --publish are for a whole run, so name no section")
    try:
        if arguments.publish:
            pages.publish(Results.load(PUBLISHED))
        elif arguments.sections:
            measure_some(arguments.sections)
        else:
            measure_all(arguments.resume)
    except (BenchmarkError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
