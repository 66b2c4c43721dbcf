"""Queries on encrypted tables, checked against DuckDB, and one of them against tfhe-rs."""

import json
import math
import subprocess
from functools import partial
from pathlib import Path

from suite import cells
from suite.process import BenchmarkError, Figures, last_line, reported, run
from suite.results import Results
from suite.section import Case, Section, Side
from suite.tools import JOBS, WORK, Tools

TABLES = WORK / "queries"
ADULTS = 16_281
QUERIES = {
    "adult": "a count and a sum of 16,281 adults, where age > 40 and education ≥ 13",
    "q6": "TPC-H Q6 on a million rows, with its five constants encrypted",
    "q1": "TPC-H Q1 on a million rows, as a public program",
    "distance": "whether two vectors of 128 small integers have a squared distance under 70",
    "total": "a total of 24 bits, switched to TFHE and divided by 4, as a public program",
}


def agree(found: float | None, expected: float | None) -> bool:
    """Returns whether two answers are equal, or two means as near as floats allow."""
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-12)
    return found == expected


def time_query(program: Path, name: str) -> Figures:
    finished = run([program, name, TABLES / f"{name}.csv"])
    line = last_line(finished)
    for output, expected in json.loads((TABLES / f"{name}.json").read_text()).items():
        found = line["answers"][output]
        if not all(agree(*pair) for pair in zip(found, expected, strict=True)):
            raise BenchmarkError(f"{name}: {output} is {found}, but DuckDB has {expected}")
    steps = line["seconds"]
    second_run = steps.pop("second run")
    return {
        "seconds": sum(steps.values()),
        "encrypt_seconds": steps["encrypt"],
        "server_seconds": min(steps["run"], second_run),
        "peak_bytes": finished.peak_bytes,
    }


def prepare(tools: Tools) -> list[Case]:
    TABLES.mkdir(parents=True, exist_ok=True)
    subprocess.run([tools.python, "-B", JOBS / "queries.py", tools.data, TABLES], check=True)
    cases = []
    for name in QUERIES:
        sides: dict[str, Side] = {"pozzolan": partial(time_query, tools.workspace["queries"], name)}
        if name == "adult":
            table = tools.data / "tables/adult-test.csv"
            sides["tfhe-rs"] = partial(reported, [tools.tfhe_rs, "adult", table])
        cases.append(Case(f"query.{name}", sides, rounds=2))
    return cases


def table(results: Results) -> str:
    rows = []
    for name, label in QUERIES.items():
        side = results.side(f"query.{name}")
        steps = [cells.time(side, f"{step}_seconds") for step in ("encrypt", "server")]
        rows.append([label, cells.time(side), *steps, cells.size(side.most("peak_bytes"))])
    theirs = results.side("query.adult", "tfhe-rs")
    estimate = f"{cells.duration(ADULTS * theirs.least())} (estimated)"
    rows.insert(1, ["that count and sum in tfhe-rs", "", "", estimate, ""])
    return cells.table(["Query", "Whole job", "Encrypting", "The server", "Peak memory"], rows)


SECTION = Section(prepare, {"queries": table})
