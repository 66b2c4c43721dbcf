"""Trees and linear models, against Concrete ML and TenSEAL."""

import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from suite import cells
from suite.models import (
    COST_HEADINGS,
    MODELS,
    Job,
    cost_cells,
    make_model,
    read_rows,
    rows_of,
    time_job,
)
from suite.process import ROOT, Figures, last_line, numbers, reported, run
from suite.results import Results
from suite.section import Case, Section, Side
from suite.tools import PEERS, Tools

CONCRETE = PEERS / "concrete_side.py"
TENSEAL = PEERS / "inference_sides.py"
HELD_OUT_ROWS = 170
# The label, the case and the side of each row.
ROWS = [
    ("XGBoost, 170 rows", "xgboost", "pozzolan"),
    ("XGBoost, one row", "xgboost", "pozzolan, one row"),
    ("XGBoost in Concrete ML, one row", "xgboost", "Concrete ML"),
    ("LightGBM, 170 rows", "lightgbm", "pozzolan"),
    ("XGBoost, 16,384 synthetic rows", "synthetic", "pozzolan"),
    ("logistic, 170 rows", "logistic", "pozzolan"),
    ("logistic, one row", "logistic", "pozzolan, one row"),
    ("logistic in Concrete ML, one row", "logistic", "Concrete ML"),
    ("the README's model, 569 rows", "readme", "pozzolan"),
]


def trained(tools: Tools, name: str) -> Job:
    model = make_model(tools, name, "trees.py")
    return Job(model, model.with_suffix(".csv"), read_rows(model.with_suffix(".expected.csv")))


def first_row(job: Job) -> Job:
    table = job.table.with_suffix(".first.csv")
    table.write_text("".join(job.table.read_text().splitlines(keepends=True)[:2]))
    return replace(job, table=table, expected=job.expected[:1])


def concrete(python: Path, name: str) -> Side:
    """Returns Concrete ML's side, whose model is trained and compiled the first time."""
    record = MODELS / f"{name}.concrete/accuracy.json"
    if not record.exists():
        shutil.rmtree(record.parent, ignore_errors=True)
        record.write_text(json.dumps(last_line(run([python, CONCRETE, "compile", MODELS, name]))))
    accuracy = numbers(json.loads(record.read_text()))
    return lambda: accuracy | reported([python, CONCRETE, "time", MODELS, name])


def readme_case(tools: Tools) -> Case:
    model = ROOT / "examples/data/breast_cancer_logistic.onnx"
    table = ROOT / "examples/data/breast_cancer.csv"
    python = tools.tenseal
    clear = rows_of(run([python, TENSEAL, "clear", model, table]).output)
    expected = [[f"{float(label):.0f}", *scores] for label, *scores in clear]
    job = Job(model, table, expected, options=("--ignore=benign",))

    def tenseal() -> Figures:
        figures = reported([python, TENSEAL, "tenseal", model, table])
        return {"seconds": figures["cpu_seconds"], "bytes": 1e6 * figures["megabytes"]}

    return Case("readme", {"pozzolan": partial(time_job, tools.pozzolan, job), "TenSEAL": tenseal})


def prepare(tools: Tools) -> list[Case]:
    def ours(job: Job) -> Side:
        return partial(time_job, tools.pozzolan, job)

    cases = []
    for name, rounds in [("xgboost", 2), ("logistic", 3)]:
        job = trained(tools, name)
        sides: dict[str, Side] = {"pozzolan": ours(job), "pozzolan, one row": ours(first_row(job))}
        cases.append(Case(name, sides | {"Concrete ML": concrete(tools.concrete, name)}, rounds))
    return [
        *cases,
        Case("lightgbm", {"pozzolan": ours(trained(tools, "lightgbm"))}, rounds=2),
        Case("synthetic", {"pozzolan": ours(trained(tools, "synthetic"))}, rounds=1),
        readme_case(tools),
    ]


def costs(results: Results) -> str:
    rows = []
    for label, case, name in ROWS:
        side = results.side(case, name)
        changed = f"{side.most('labels_changed'):.0f}"
        if name == "Concrete ML":
            changed += f" of {HELD_OUT_ROWS}"
        rows.append([label, *cost_cells(side), changed])
    return cells.table(["Job", *COST_HEADINGS, "Labels changed"], rows)


def ratios(results: Results) -> str:
    rows = []
    for case, label in [("xgboost", "XGBoost"), ("logistic", "logistic")]:
        theirs = results.side(case, "Concrete ML")
        one_row = cells.speedup(results.side(case, "pozzolan, one row"), theirs)
        rows.append([f"{label}, one row", "Concrete ML", cells.time(theirs), one_row])
        estimates = [HELD_OUT_ROWS * row for row in theirs.figures["seconds_without_keys"]]
        estimate = f"{cells.duration(min(estimates))} (estimated)"
        speedup = cells.ratio(estimates, results.side(case).figures["seconds"])
        rows.append([f"{label}, 170 rows", "Concrete ML", estimate, speedup])
    theirs = results.side("readme", "TenSEAL")
    peer = f"TenSEAL, which sends {cells.size(theirs.most('bytes'))}"
    speedup = cells.speedup(results.side("readme"), theirs)
    rows.append(["the README's model, 569 rows", peer, cells.time(theirs), speedup])
    return cells.table(["Job", "Peer", "The peer's time", "Times as fast"], rows)


SECTION = Section(prepare, {"trees": costs, "trees-ratios": ratios})
