"""The CKKS bootstrap at N = 2^16, against Lattigo, Poulpy and OpenFHE. SEAL has none."""

from functools import partial
from typing import NamedTuple

from suite import cells
from suite.process import Command, reported
from suite.results import Results
from suite.section import Case, Section
from suite.tools import PEERS, Tools

CASE = "ckks16.bootstrap"
SLOTS = 32_768
POULPY_PRESET = "n16_d35_k733_p20_s2c"


class Row(NamedTuple):
    label: str
    is_complex: bool
    level_bits: int


OURS = {"pozzolan": CASE, "pozzolan, fast": f"{CASE}_fast", "pozzolan, complex": f"{CASE}_complex"}
ROWS = {
    "pozzolan": Row(f"`{CASE}`", False, 40),
    "pozzolan, fast": Row(f"`{CASE}_fast`", False, 40),
    "pozzolan, complex": Row(f"`{CASE}_complex`", True, 43),
    "Lattigo": Row("Lattigo, its default circuit", True, 40),
    "Poulpy": Row(f"Poulpy, `{POULPY_PRESET}`", True, 35),
    "OpenFHE": Row("OpenFHE, its slim bootstrap", False, 59),
}


def prepare(tools: Tools) -> list[Case]:
    peers: dict[str, Command] = {
        "Lattigo": [tools.orion, PEERS / "rlwe/lattigo_side.py", CASE, "5"],
        "Poulpy": [tools.poulpy, CASE, POULPY_PRESET],
        "OpenFHE": [tools.openfhe, PEERS / "rlwe/openfhe_bootstrap.py", "SPARSE_ENCAPSULATED"],
    }
    ours = {side: tools.bench(workload) for side, workload in OURS.items()}
    theirs = {side: partial(reported, command) for side, command in peers.items()}
    return [Case(CASE, {**ours, **theirs}, rounds=2)]


def times(results: Results) -> str:
    rows = []
    for name, row in ROWS.items():
        side = results.side(CASE, name)
        levels = side.least("levels")
        reals = SLOTS * (2 if row.is_complex else 1)
        rows.append(
            [
                row.label,
                "complex" if row.is_complex else "real",
                cells.time(side),
                f"{levels:.0f} of {row.level_bits} bits",
                f"{side.median('precision_bits'):.1f}",
                cells.duration(side.least() / reals / levels),
                cells.size(side.most("peak_bytes")),
            ]
        )
    headings = ["Slots", "Time", "Levels left", "Bits", "For each real and level", "Peak memory"]
    return cells.table(["Bootstrap", *headings], rows)


def keys(results: Results) -> str:
    rows = []
    for name in OURS:
        side = results.side(CASE, name)
        sizes = [cells.size(side.most(f"key_{place}_bytes")) for place in ("file", "memory")]
        rows.append([ROWS[name].label, f"{side.least('tracked_bits'):.1f}", *sizes])
    headings = ["Bits that the bound promises", "The key's file", "The key and tables in memory"]
    return cells.table(["Bootstrap", *headings], rows)


SECTION = Section(prepare, {"bootstrap": times, "bootstrap-keys": keys})
