"""Planned programs, against the same work written by hand and against the planner's estimate."""

from suite import cells
from suite.results import Results
from suite.section import Case, Section, alone
from suite.tools import Tools

RUNS = {
    "program.logistic": "4,096 rows of 30, on CKKS",
    "program.matvec": "a matrix of 256 by 256, on CKKS",
    "program.compare": "64 bytes against a threshold",
    "program.moments": "exact sums of 20,000 rows of 8, and of their squares",
    "program.network": "a convolution, a tanh and a dense layer, on CKKS",
}
PLANNING = {
    "program.simulate": "simulating a program that is 16 products deep",
    "program.plan": "planning 10,000 nodes",
    "program.plan_large": "planning 100,000 nodes",
    "program.plan_dense": "planning a dense layer of 2,048 by 2,048",
}


def prepare(tools: Tools) -> list[Case]:
    return alone(tools, RUNS | PLANNING)


def runs(results: Results) -> str:
    rows = []
    for name, work in RUNS.items():
        side = results.side(name)
        by_hand = cells.time(side, "by_hand_seconds") if "by_hand_seconds" in side.figures else ""
        estimate = cells.time(side, "estimate_seconds")
        rows.append([f"`{name}`: {work}", cells.time(side), by_hand, estimate])
    return cells.table(["Work", "Planned", "By hand on the engines", "Calibrated estimate"], rows)


def planning(results: Results) -> str:
    rows = []
    for name, work in PLANNING.items():
        side = results.side(name)
        rows.append([f"`{name}`: {work}", cells.time(side), cells.size(side.most("peak_bytes"))])
    return cells.table(["Work", "Time", "Peak memory"], rows)


SECTION = Section(prepare, {"programs": runs, "planning": planning})
