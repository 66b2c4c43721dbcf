"""Neural networks, against Orion."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from suite import cells
from suite.models import (
    COST_HEADINGS,
    Job,
    check,
    cost_cells,
    excess,
    label,
    make_model,
    read_rows,
    rows_of,
    time_job,
)
from suite.process import Figures, last_line, run
from suite.results import Results
from suite.section import Case, Section
from suite.tools import PEERS, Tools


class Network(NamedTuple):
    label: str
    error: float
    is_measured: bool


NETWORKS = {
    "iris": Network("iris: two layers of ReLUs, 150 rows", 0.05, False),
    "mnist": Network("MNIST: a CNN with maximum pools, 20 images", 2, True),
    "lenet5": Network("LeNet-5, one image", 0.5, True),
    "resnet20": Network("ResNet-20 with its ReLUs, one CIFAR-10 image", 0.5, True),
}
SIMULATED = {"mnist": "MNIST", "resnet20": "ResNet-20"}
# Go collects its garbage sooner as it nears this limit.
ORION_SETTINGS = {"GOMEMLIMIT": "15GiB"}


def network_job(tools: Tools, name: str) -> Job:
    model = make_model(tools, name, "networks.py", tools.data)
    network = NETWORKS[name]
    measured = ("--measured", f"--calibrate={model.with_suffix('.sample.csv')}")
    expected = read_rows(model.with_suffix(".expected.csv"))
    options = measured if network.is_measured else ()
    return Job(model, model.with_suffix(".csv"), expected, network.error, options)


def time_orion(python: Path, job: Job) -> Figures:
    files = [job.model, job.model.with_suffix(".sample.csv"), job.table]
    finished = run([python, PEERS / "orion_side.py", *files, "--log-ring=15"], 1, ORION_SETTINGS)
    line = last_line(finished)
    # Orion states no bound, so its error is only reported.
    errors = check([list(map(str, line["logits"]))], replace(job, error=float("inf")))
    times = {"seconds": line["cpu_seconds"], "inference_seconds": line["inference_seconds"]}
    return times | {"peak_bytes": finished.peak_bytes} | errors


def simulate(pozzolan: Path, job: Job) -> Figures:
    """Counts what a job's plan would give on all the test images. A refused row is empty."""
    options = (*job.options, f"--rows={len(job.expected)}", "--simulate", "--keep-going")
    test = replace(job, table=job.model.with_suffix(".test.csv"), options=options)
    results = rows_of(run(test.command(pozzolan)).output)
    expected = read_rows(job.model.with_suffix(".test.expected.csv"))
    truths = list(map(int, job.model.with_suffix(".test.labels").read_text().split()))
    counts = dict.fromkeys(["right", "right_in_the_clear", "changed", "refused", "past_error"], 0.0)
    for row, wanted, truth in zip(results, expected, truths, strict=True):
        scores = row[: len(wanted)]
        counts["right_in_the_clear"] += label(wanted, wanted) == truth
        if not any(scores):
            counts["refused"] += 1
            continue
        counts["right"] += label(scores, wanted) == truth
        counts["changed"] += label(scores, wanted) != label(wanted, wanted)
        counts["past_error"] += excess(scores, wanted) > job.error
    return counts | {"images": len(expected)}


def prepare(tools: Tools) -> list[Case]:
    jobs = {name: network_job(tools, name) for name in NETWORKS}
    timed = [
        Case(name, {"pozzolan": partial(time_job, tools.pozzolan, job)}, rounds=2)
        for name, job in jobs.items()
    ]
    orion = Case("lenet5.orion", {"Orion": partial(time_orion, tools.orion, jobs["lenet5"])}, 1)
    simulated = [
        Case(f"{name}.simulated", {"pozzolan": partial(simulate, tools.pozzolan, jobs[name])}, 1)
        for name in SIMULATED
    ]
    return [*timed, orion, *simulated]


def costs(results: Results) -> str:
    rows = []
    for name, network in NETWORKS.items():
        side = results.side(name)
        contract = f"{network.error}, {'measured' if network.is_measured else 'proved'}"
        error = cells.rounded(side.most("largest_error"), 2)
        rows.append([network.label, contract, *cost_cells(side), error])
    orion = results.side("lenet5.orion", "Orion")
    inference = cells.duration(orion.least("inference_seconds"))
    time = f"{cells.time(orion)}, of which {inference} encrypted"
    memory = cells.size(orion.most("peak_bytes"))
    error = cells.rounded(orion.most("largest_error"), 2)
    rows.append(["LeNet-5 in Orion, on an insecure ring", "none", time, "", "", memory, error])
    return cells.table(["Job", "`--error`", *COST_HEADINGS, "Largest error"], rows)


def accuracy(results: Results) -> str:
    columns = {
        "images": "Images",
        "right": "Right",
        "right_in_the_clear": "Right in the clear",
        "changed": "Labels changed",
        "refused": "Refused by the range check",
        "past_error": "Past `--error`",
    }
    rows = [
        [title, *(f"{results.side(f'{name}.simulated').most(count):,.0f}" for count in columns)]
        for name, title in SIMULATED.items()
    ]
    return cells.table(["Network", *columns.values()], rows)


SECTION = Section(prepare, {"networks": costs, "networks-accuracy": accuracy})
