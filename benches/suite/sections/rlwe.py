"""Single operations of CKKS, BGV and BFV, against SEAL, OpenFHE, Lattigo and Poulpy."""

from functools import partial

from suite import cells
from suite.process import Command, reported
from suite.results import Results
from suite.section import Case, Section, Side
from suite.tools import PEERS, Tools

SIDES = PEERS / "rlwe"
CKKS = [f"ckks{size}.{operation}" for operation in ("multiply", "rotate") for size in (13, 14, 15)]
EXACT = [f"{name}14.{operation}" for operation in ("multiply", "rotate") for name in ("bgv", "bfv")]
ENCODING = [f"ckks14.{name}" for name in ("encode", "encrypt", "decrypt", "multiply_plain")]


def sides(tools: Tools, workload: str) -> dict[str, Side]:
    peers: dict[str, Command] = {"SEAL": [tools.seal, SIDES / "seal_side.py", workload]}
    # OpenFHE's BV keyswitch leaves CKKS no precision after a rotation.
    for keyswitch in ["HYBRID", "BV"] if workload in EXACT else ["HYBRID"]:
        script = SIDES / "openfhe_side.py"
        peers[f"OpenFHE, {keyswitch}"] = [tools.openfhe, script, workload, keyswitch]
    if workload in CKKS:
        for primes in "123":
            script = SIDES / "lattigo_side.py"
            peers[f"Lattigo, {primes} special"] = [tools.orion, script, workload, primes]
        peers["Poulpy"] = [tools.poulpy, workload]
    theirs = {name: partial(reported, command) for name, command in peers.items()}
    return {"pozzolan": tools.bench(workload), **theirs}


def prepare(tools: Tools) -> list[Case]:
    return [Case(workload, sides(tools, workload)) for workload in CKKS + EXACT + ENCODING]


def table(workloads: list[str], peers: list[str], results: Results) -> str:
    rows = []
    for workload in workloads:
        libraries = [results.fastest(workload, name) for name in ["pozzolan", *peers]]
        ours = results.side(workload)
        speedup = cells.speedup(ours, results.fastest_peer(workload)[1])
        bits = []
        if "precision_bits" in ours.figures:
            bits = [f"{side.median('precision_bits'):.1f}" for side in libraries if side]
        rows.append([f"`{workload}`", *map(cells.time, libraries), speedup, ", ".join(bits)])
    return cells.table(["Work", "pozzolan", *peers, "Times as fast", "Bits of each"], rows)


SECTION = Section(
    prepare,
    {
        "ckks": partial(table, CKKS, ["SEAL", "OpenFHE", "Lattigo", "Poulpy"]),
        "bgv-bfv-encoding": partial(table, EXACT + ENCODING, ["SEAL", "OpenFHE"]),
    },
)
