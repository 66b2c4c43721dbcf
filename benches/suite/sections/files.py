"""Saving and loading, in memory."""

from suite import cells
from suite.results import Results
from suite.section import Case, Section, alone
from suite.tools import Tools

WORKLOADS = {
    "files.save": "saving 100 MB of unseeded ciphertexts",
    "files.load": "loading them",
    "files.load_key": "loading the default TFHE key, which is seeded, ready to evaluate",
    "files.load_seeded": "loading and expanding 64 seeded `bgv14` ciphertexts, which are 50 MB",
}


def prepare(tools: Tools) -> list[Case]:
    return alone(tools, WORKLOADS)


def table(results: Results) -> str:
    rows = [
        [f"`{name}`: {work}", cells.time(results.side(name))] for name, work in WORKLOADS.items()
    ]
    return cells.table(["Work", "Time"], rows)


SECTION = Section(prepare, {"files": table})
