"""What a section of the benchmarks consists of, and how its sides take turns."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from suite.process import Figures
from suite.results import Cases, Results
from suite.tools import Tools

# One library's way to do a case. Each call does the work, checks the result and measures it.
Side = Callable[[], Figures]


@dataclass(frozen=True)
class Case:
    """One piece of work, and the sides that do it. Ours is named "pozzolan"."""

    name: str
    sides: Mapping[str, Side]
    rounds: int = 3


@dataclass(frozen=True)
class Section:
    """Related cases, and the tables that show them."""

    # This builds and installs whatever the cases need, so that nothing else runs while they do.
    prepare: Callable[[Tools], Sequence[Case]]
    tables: Mapping[str, Callable[[Results], str]]


def alone(tools: Tools, workloads: Iterable[str]) -> list[Case]:
    """Returns a case with no peer for each of some workloads of `pozzolan bench`."""
    return [Case(name, {"pozzolan": tools.bench(name)}) for name in workloads]


def measure(cases: Sequence[Case]) -> Cases:
    """Runs every side of every case once in each round, so that a slow spell hits all alike."""
    measured: Cases = {case.name: {side: {} for side in case.sides} for case in cases}
    for number in range(1, 1 + max(case.rounds for case in cases)):
        for case in cases:
            if number > case.rounds:
                continue
            for side, work in case.sides.items():
                figures = {name: float(f"{value:.6g}") for name, value in work().items()}
                print(f"round {number}, {case.name}, {side}: {figures}", file=sys.stderr)
                for name, value in figures.items():
                    measured[case.name][side].setdefault(name, []).append(value)
    return measured
