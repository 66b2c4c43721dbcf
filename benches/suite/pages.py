"""Writes results into the docs.

A page marks each generated passage with the lines `<!-- measured: NAME -->` and `<!-- end -->`.
"""

import re
import textwrap
from collections.abc import Callable
from pathlib import Path

from suite import cells, chart
from suite.process import ROOT
from suite.results import Results
from suite.sections import SECTIONS

PAGES = [ROOT / "README.md", ROOT / "docs/benchmarks.md"]
CHART = ROOT / "docs/speed.svg"
PASSAGE = re.compile(r"(?ms)^(<!-- measured: (\S+) -->\n).*?^(<!-- end -->)$")


def conditions(results: Results) -> str:
    run = results.conditions
    kind = "a virtual machine with " if run.is_virtual else ""
    extensions = ", ".join(f"`{name}`" for name in run.vector_extensions)
    machine = f"{kind}{run.cores} cores and {cells.size(run.memory_bytes)} of memory"
    row = [f"{run.cpu}, with {extensions}", machine, run.rust, f"`{run.revision}`", run.date]
    return cells.table(["CPU", "Machine", "Rust", "Revision", "Date"], [row])


def headlines(results: Results) -> str:
    def time(case: str) -> str:
        return cells.duration(results.side(case).least())

    text = (
        f"These times are of one core of an {results.conditions.cpu}. "
        f"With planning and keys, XGBoost with 100 trees answers 170 rows in {time('xgboost')}, "
        f"a filtered sum of 16,281 rows takes {time('query.adult')}, "
        f"and ResNet-20 takes {time('resnet20')} for one image, with a measured error of 0.5. "
        f"A CKKS bootstrap of 32,768 reals takes {time('ckks16.bootstrap')}."
    )
    return textwrap.fill(text, 120)


PASSAGES: dict[str, Callable[[Results], str]] = {
    "conditions": conditions,
    "headlines": headlines,
    **{name: table for section in SECTIONS.values() for name, table in section.tables.items()},
}


def generate(results: Results) -> dict[Path, str]:
    """Returns what each page and the chart must hold, given some results."""

    def fill(passage: re.Match[str]) -> str:
        return f"{passage[1]}\n{PASSAGES[passage[2]](results)}\n\n{passage[3]}"

    pages = {page: PASSAGE.sub(fill, page.read_text()) for page in PAGES}
    return pages | {CHART: chart.draw(results)}


def publish(results: Results) -> None:
    for path, text in generate(results).items():
        path.write_text(text)
