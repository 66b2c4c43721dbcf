"""What a second thread gains."""

from suite import cells
from suite.results import Results
from suite.section import Case, Section
from suite.tools import Tools

WORKLOADS = ["tfhe.lookup_batch", "tfhe.lookup_paired", "ckks15.multiply", "ckks15.rotate"]
WORKLOADS += ["files.load_seeded"]


def prepare(tools: Tools) -> list[Case]:
    return [
        Case(f"threads.{name}", {"one": tools.bench(name), "two": tools.bench(name, threads=2)})
        for name in WORKLOADS
    ]


def table(results: Results) -> str:
    rows = []
    for name in WORKLOADS:
        one, two = (results.side(f"threads.{name}", side) for side in ("one", "two"))
        rows.append([f"`{name}`", cells.time(one), cells.time(two), cells.speedup(two, one)])
    return cells.table(["Work", "One thread", "Two threads", "Times as fast"], rows)


SECTION = Section(prepare, {"threads": table})
