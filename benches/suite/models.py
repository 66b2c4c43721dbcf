"""Times the whole of `pozzolan run` on a model, and checks its results against onnxruntime's."""

import csv
import math
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from suite import cells
from suite.process import BenchmarkError, Command, Figures, run
from suite.results import Rounds
from suite.timing import repeat
from suite.tools import JOBS, WORK, Tools

Table = list[list[str]]

MODELS = WORK / "models"
DEFAULT_ERROR = 1e-4
# What onnxruntime's own float32 arithmetic may add to the error.
RELATIVE_ERROR = 1e-5
UNITS = {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}
SIZES = {"keys": "key_bytes", "query": "query_bytes", "reply": "reply_bytes"}
COST_HEADINGS = ["Time", "Keys", "Query and reply", "Peak memory"]


@dataclass(frozen=True)
class Job:
    """A model, its rows, onnxruntime's results, and the options to run it with."""

    model: Path
    table: Path
    expected: Table
    error: float = DEFAULT_ERROR
    options: tuple[str, ...] = ()

    def command(self, pozzolan: Path) -> Command:
        options = [f"--error={self.error}", "--threads=1", "--device=cpu", *self.options]
        return [pozzolan, "run", self.model, self.table, *options]


def make_model(tools: Tools, name: str, script: str, *arguments: Path) -> Path:
    """Returns a model's file. The first time, a script in `jobs` writes it and its tables."""
    done = MODELS / f"{name}.done"
    if not done.exists():
        MODELS.mkdir(parents=True, exist_ok=True)
        subprocess.run([tools.python, "-B", JOBS / script, *arguments, MODELS, name], check=True)
        done.touch()
    return MODELS / f"{name}.onnx"


def rows_of(text: str) -> Table:
    """Returns the rows of a CSV text, without its header."""
    return list(csv.reader(text.splitlines()))[1:]


def read_rows(path: Path) -> Table:
    return rows_of(path.read_text())


def is_real(cell: str) -> bool:
    return not re.fullmatch(r"-?\d+", cell)


def label(row: list[str], expected_row: list[str]) -> int:
    """Returns a row's label if the model gives one first, and else its greatest score's place."""
    if is_real(expected_row[0]):
        return max(range(len(expected_row)), key=lambda place: float(row[place]))
    return int(row[0])


def excess(row: list[str], expected_row: list[str]) -> float:
    """Returns a row's largest error in a real, beyond what float32 explains."""
    errors = [
        abs(float(found) - float(wanted)) - RELATIVE_ERROR * abs(float(wanted))
        for found, wanted in zip(row, expected_row, strict=True)
        if is_real(wanted)
    ]
    # `max` would pass over a NaN.
    return math.inf if any(map(math.isnan, errors)) else max(errors)


def check(results: Table, job: Job) -> Figures:
    """Refuses results with a real that is further from onnxruntime's than the job allows."""
    largest = 0.0
    changed = 0
    for row, wanted in zip(results, job.expected, strict=True):
        error = excess(row, wanted)
        if error > job.error:
            raise BenchmarkError(f"{job.model.name} gave {row}, and onnxruntime {wanted}")
        largest = max(largest, error)
        changed += label(row, wanted) != label(wanted, wanted)
    return {"largest_error": largest, "labels_changed": changed}


def time_job(pozzolan: Path, job: Job) -> Figures:
    runs = repeat(lambda: run(job.command(pozzolan)))
    checks = [check(rows_of(finished.output), job) for finished in runs]
    sent = runs[0].errors.rpartition("would be sent:")[2].partition("\n")[0]
    sizes = {
        SIZES[name]: float(number) * UNITS[unit]
        for name, number, unit in re.findall(r"(\w+) ([\d.]+) (\w+)", sent)
    }
    return {
        "seconds": min(finished.seconds for finished in runs),
        "peak_bytes": max(finished.peak_bytes for finished in runs),
        **sizes,
        **{name: max(figures[name] for figures in checks) for name in checks[0]},
    }


def cost_cells(side: Rounds) -> list[str]:
    """Returns the cells under `COST_HEADINGS`."""
    traffic = side.most("query_bytes") + side.most("reply_bytes")
    sizes = [side.most("key_bytes"), traffic, side.most("peak_bytes")]
    return [cells.time(side), *map(cells.size, sizes)]
