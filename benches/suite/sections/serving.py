"""`pozzolan serve` on the loopback interface: warm requests, many clients, and too many."""

import os
from functools import partial

from suite import cells
from suite.process import reported
from suite.results import Results
from suite.section import Case, Section
from suite.tools import Tools

ROUNDS = {"warm": 2, "crowd": 1, "overload": 1}
PHASES = {"before": "half, for 10 s", "flood": "ten times, for 30 s", "after": "half, for 10 s"}


def prepare(tools: Tools) -> list[Case]:
    cores = len(os.sched_getaffinity(0))
    cases = []
    for part, rounds in ROUNDS.items():
        side = partial(reported, [tools.workspace["serve"], part], cores)
        cases.append(Case(f"serve.{part}", {"pozzolan": side}, rounds))
    return cases


def warm(results: Results) -> str:
    side = results.side("serve.warm")
    rows = []
    for threads, count in [("one_thread", 1), ("all_threads", results.conditions.cores)]:
        for batch, batch_rows in [("table", 569), ("row", 1)]:
            local = f"{threads}.{batch}.in_process_seconds"
            remote = f"{threads}.{batch}.request_seconds"
            times = [cells.time(side, local), cells.time(side, remote)]
            more = f"{side.least(remote) / side.least(local) - 1:.0%}"
            rows.append([str(count), str(batch_rows), *times, more])
    return cells.table(["Threads", "Rows", "In process", "A request", "More"], rows)


def crowd(results: Results) -> str:
    figure = results.side("serve.crowd").most
    held = [cells.size(figure(f"{end}_server_bytes")) for end in ("least", "most")]
    row = [
        f"{figure('answers'):,.0f}",
        cells.duration(figure("median_seconds")),
        cells.duration(figure("percentile_99_seconds")),
        " to ".join(held),
        cells.size(figure("server_peak_bytes")),
    ]
    headings = ["Answers, all right", "Median", "99% within", "The server's memory", "Its peak"]
    return cells.table(headings, [row])


def overload(results: Results) -> str:
    side = results.side("serve.overload")
    rows = []
    for phase, label in PHASES.items():
        rates = [side.most(f"{phase}.{kind}") for kind in ("offered", "answered", "refused")]
        times = [f"{phase}.{kind}_seconds" for kind in ("answer", "refusal")]
        medians = [cells.duration(side.most(it)) if it in side.figures else "" for it in times]
        rows.append([label, *(f"{rate:,.0f}" for rate in rates), *medians])
    headings = ["Offered each second", "Answered", "Refused", "Median answer", "Median refusal"]
    summary = (
        f"The capacity was {side.most('capacity'):.0f} queries a second, "
        f"and the server's peak was {cells.size(side.most('server_peak_bytes'))}."
    )
    return cells.table(["Load, in this order", *headings], rows) + "\n\n" + summary


SECTION = Section(
    prepare, {"serving-warm": warm, "serving-crowd": crowd, "serving-overload": overload}
)
