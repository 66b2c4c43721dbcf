"""What a call costs from Python, beyond the same call from Rust."""

from functools import partial

from suite import cells
from suite.process import ROOT, reported
from suite.results import Results
from suite.section import Case, Section
from suite.tools import Tools


def prepare(tools: Tools) -> list[Case]:
    script = ROOT / "frontends/python/benches/overhead.py"
    command = [tools.python, script, tools.workspace["rust_side"]]
    side = partial(reported, command, 1, {"PYTHONPATH": str(tools.package)})
    return [Case("python", {"pozzolan": side}, rounds=2)]


def table(results: Results) -> str:
    side = results.side("python")
    rows = []
    for figure in side.figures:
        call = figure.removesuffix(".rust_seconds")
        if call == figure:
            continue
        in_python = f"{call}.python_seconds"
        more = side.least(in_python) - side.least(figure)
        difference = f"{cells.duration(more)}, or {more / side.least(figure):.1%}"
        rows.append(
            [f"`{call}`", cells.time(side, figure), cells.time(side, in_python), difference]
        )
    return cells.table(["Call", "Rust", "Python", "More"], rows)


SECTION = Section(prepare, {"python": table})
