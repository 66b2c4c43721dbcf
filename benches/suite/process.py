"""Runs a command on a given number of cores, and measures it."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.timing import timed

Command = Sequence[str | Path]
# The numbers that one side of a comparison gives in one round, by name.
Figures = dict[str, float]

BENCHES = Path(__file__).resolve().parents[1]
ROOT = BENCHES.parent
THREAD_SETTINGS = [
    "GOMAXPROCS",
    *(f"{library}_NUM_THREADS" for library in ("MKL", "OMP", "OPENBLAS", "RAYON")),
]


class BenchmarkError(Exception):
    """A command failed, or gave a wrong result."""


@dataclass(frozen=True)
class Finished:
    """What a command printed, and what it cost."""

    output: str
    errors: str
    seconds: float
    peak_bytes: int


def run(command: Command, cores: int = 1, settings: Mapping[str, str] | None = None) -> Finished:
    """Runs a command in an empty folder. Threads that a peer starts unasked share the cores too."""
    allowed = sorted(os.sched_getaffinity(0))[-cores:]
    with tempfile.TemporaryDirectory() as folder:
        # The folder for state is new too, since it has the budgets of keys.
        environment = os.environ | {"TMPDIR": folder, "XDG_STATE_HOME": folder}
        environment |= {"PYTHONPATH": str(BENCHES), "PYTHONDONTWRITEBYTECODE": "1"}
        environment |= dict.fromkeys(THREAD_SETTINGS, str(cores)) | dict(settings or {})
        output = Path(folder, "output")
        errors = Path(folder, "errors")
        # A child's peak includes its parent's memory at the fork, so a small program forks it.
        peak = Path(folder, "peak")
        launcher: Command = ["time", "--format=%M", "--output", peak]
        launcher = ["taskset", "--cpu-list", ",".join(map(str, allowed)), *launcher]
        with output.open("w") as out, errors.open("w") as err:
            process, seconds = timed(
                lambda: subprocess.run(
                    [*launcher, *command], cwd=folder, env=environment, stdout=out, stderr=err
                )
            )
        if process.returncode != 0:
            words = " ".join(map(str, command))
            ending = errors.read_text()[-1000:]
            raise BenchmarkError(f"{words} ended with status {process.returncode}:\n{ending}")
        peak_bytes = 1024 * int(peak.read_text())
        return Finished(output.read_text(), errors.read_text(), seconds, peak_bytes)


def last_line(finished: Finished) -> dict[str, Any]:
    """Returns the JSON object that a command printed last."""
    line: dict[str, Any] = json.loads(finished.output.splitlines()[-1])
    return line


def reported(
    command: Command, cores: int = 1, settings: Mapping[str, str] | None = None
) -> Figures:
    """Runs a command that times itself, and returns the numbers in its last line of JSON."""
    finished = run(command, cores, settings)
    return {"peak_bytes": finished.peak_bytes} | numbers(last_line(finished))


def numbers(line: Mapping[str, object]) -> Figures:
    """Returns a JSON object's numbers, with times in seconds and nested names joined by dots."""
    figures: Figures = {}
    for name, value in line.items():
        if isinstance(value, dict):
            figures |= {f"{name}.{inner}": number for inner, number in numbers(value).items()}
        elif isinstance(value, int | float) and name.split("_")[-1] == "ms":
            figures[name.removesuffix("ms") + "seconds"] = value / 1000
        elif isinstance(value, int | float):
            figures[name] = value
    return figures
