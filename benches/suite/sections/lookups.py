"""TFHE's lookups and keys, against tfhe-rs."""

from functools import partial

from suite import cells
from suite.process import reported, run
from suite.results import Results
from suite.section import Case, Section, Side
from suite.tools import Tools

CLASSIC_SETS = ["default", "ks32"]
MULTI_BIT_SETS = ["group2", "group3", "group4"]
# The label, the case and our side of each row.
ROWS = [
    ("one lookup", "tfhe.lookup", "pozzolan"),
    ("64 lookups", "tfhe.lookup_batch", "pozzolan"),
    ("64 lookups, with our multi-bit set", "tfhe.lookup_batch", "pozzolan, multi-bit"),
    ("making all keys", "tfhe.keygen", "pozzolan"),
]


def prepare(tools: Tools) -> list[Case]:
    run([tools.tfhe_rs, "interop"])

    def sides(workload: str, sets: list[str], command: str, *count: str) -> dict[str, Side]:
        peer = {
            f"tfhe-rs, {name}": partial(reported, [tools.tfhe_rs, command, name, *count])
            for name in sets
        }
        return {"pozzolan": tools.bench(workload), **peer}

    batch = sides("tfhe.lookup_batch", CLASSIC_SETS, "lookups", "64")
    batch["pozzolan, multi-bit"] = tools.bench("tfhe.lookup_paired")
    return [
        Case("tfhe.lookup", sides("tfhe.lookup", CLASSIC_SETS + MULTI_BIT_SETS, "lookups", "1")),
        Case("tfhe.lookup_batch", batch),
        Case("tfhe.keygen", sides("tfhe.keygen", CLASSIC_SETS, "keygen")),
    ]


def table(results: Results) -> str:
    rows = []
    for label, case, side in ROWS:
        ours = results.side(case, side)
        classic = [cells.time(results.side(case, f"tfhe-rs, {name}")) for name in CLASSIC_SETS]
        multi_bit = [
            cells.duration(results.side(case, f"tfhe-rs, {name}").least())
            for name in MULTI_BIT_SETS
            if f"tfhe-rs, {name}" in results.cases[case]
        ]
        speedup = cells.speedup(ours, results.fastest_peer(case)[1])
        rows.append([label, cells.time(ours), *classic, ", ".join(multi_bit), speedup])
    peer = ["tfhe-rs, default", "tfhe-rs, KS32", "tfhe-rs, multi-bit by 2, 3 and 4"]
    return cells.table(["Work", "pozzolan", *peer, "Times as fast"], rows)


SECTION = Section(prepare, {"lookups": table})
