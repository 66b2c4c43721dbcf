"""What a memory budget, checkpoints and ranks cost or gain, and a step of private training."""

import shutil
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

from suite import cells
from suite.models import Job, check, rows_of
from suite.process import Command, Figures, run
from suite.results import Results
from suite.section import Case, Section
from suite.sections.networks import network_job
from suite.tools import WORK, Tools

BATCHES = 2
BUDGET = "1GB"
# These keep Open MPI to this host's shared memory and loopback interface.
MPIRUN = "mpirun --mca btl self,vader --mca pml ob1 --mca oob_tcp_if_include lo --bind-to none"
# The label, the case and the side of each row.
ROWS = [
    ("MNIST, 20 images", "evaluate.mnist", "plain"),
    ("MNIST, with `--store`", "evaluate.mnist", "store"),
    (f"MNIST, with `--memory {BUDGET}`", "evaluate.mnist", "memory"),
    (f"iris, {BATCHES} batches on one rank", "evaluate.iris", "one rank"),
    (f"iris, {BATCHES} batches on two ranks", "evaluate.iris", "two ranks"),
]


class Query:
    """A job that is compiled and encrypted, and waits for `pozzolan evaluate`."""

    def __init__(self, pozzolan: Path, job: Job, compile_options: Command) -> None:
        self.pozzolan = pozzolan
        self.job = job
        self.folder = WORK / "evaluate" / job.model.stem
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.call("compile", job.model, f"--error={job.error}", *compile_options, "--output=.")
        self.call("keygen", "client.plan", "--secret-key=secret", "--evaluation-key=key")
        self.call("encrypt", "client.plan", job.table, "--secret-key=secret", "--output=query")

    def call(self, *words: str | Path) -> str:
        """Runs one of the steps that are not timed."""
        state = f"XDG_STATE_HOME={self.folder}"
        command: Command = ["env", state, self.pozzolan, *words]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def evaluate(self, *options: str, ranks: int | None = None) -> Figures:
        """Times the server's step, with one thread for each rank, and checks its reply."""
        reply = self.folder / "reply"
        reply.unlink(missing_ok=True)
        files: Command = [self.folder / "server.plan", self.folder / "query", f"--output={reply}"]
        settings = [f"--evaluation-key={self.folder / 'key'}", "--device=cpu", "--threads=1"]
        launcher = (
            [*MPIRUN.split(), "--allow-run-as-root", "--host", f"localhost:{ranks}"]
            if ranks
            else []
        )
        command: Command = [*launcher, self.pozzolan, "evaluate", *files, *settings, *options]
        finished = run(command, ranks or 1)
        results = self.call("decrypt", "client.plan", reply, "--secret-key=secret")
        check(rows_of(results), self.job)
        return {"seconds": finished.seconds, "peak_bytes": finished.peak_bytes}


def repeated(job: Job, times: int) -> Job:
    header, *lines = job.table.read_text().splitlines(keepends=True)
    table = job.table.with_suffix(".repeated.csv")
    table.write_text("".join([header, *lines * times]))
    return replace(job, table=table, expected=job.expected * times)


def prepare(tools: Tools) -> list[Case]:
    job = network_job(tools, "mnist")
    mnist = Query(tools.pozzolan, job, [*job.options, f"--rows={len(job.expected)}"])
    options = {"plain": [], "store": ["--store=store"], "memory": [f"--memory={BUDGET}"]}

    job = network_job(tools, "iris")
    one_batch = [f"--calibrate={job.table}", f"--rows={len(job.expected)}"]
    iris = Query(tools.workspace["pozzolan"], repeated(job, BATCHES), one_batch)
    ranks = {"one rank": 1, "two ranks": 2}
    return [
        Case("evaluate.mnist", {k: partial(mnist.evaluate, *it) for k, it in options.items()}, 2),
        Case("evaluate.iris", {k: partial(iris.evaluate, ranks=it) for k, it in ranks.items()}, 2),
        Case("postscale.batch", {"pozzolan": tools.bench("postscale.batch", threads=2)}, 2),
    ]


def evaluation(results: Results) -> str:
    rows = []
    for label, case, name in ROWS:
        side = results.side(case, name)
        rows.append([label, cells.time(side), cells.size(side.most("peak_bytes"))])
    return cells.table(["`pozzolan evaluate`", "Time", "Peak memory of a process"], rows)


def training(results: Results) -> str:
    side = results.side("postscale.batch")
    sizes = [cells.size(side.most(figure)) for figure in ("traffic_bytes", "peak_bytes")]
    headings = ["Work", "Time", "Traffic of the first step", "Peak memory"]
    return cells.table(headings, [["`postscale.batch`", cells.time(side), *sizes]])


SECTION = Section(prepare, {"long-jobs": evaluation, "training": training})
