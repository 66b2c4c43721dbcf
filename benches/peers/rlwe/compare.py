#!/usr/bin/env python3
"""Times pozzolan's CKKS, BGV and BFV against SEAL and OpenFHE, on one thread, in interleaved rounds.

It installs the peers from PyPI under benches/peers/target, and needs micromamba for their Pythons.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
SETS = ["ckks13", "ckks14", "ckks15", "bgv13", "bgv14", "bfv13", "bfv14"]
WORKLOADS = [f"{name}.{operation}" for operation in ("multiply", "rotate") for name in SETS] + [
    f"ckks14.{operation}" for operation in ("encode", "encrypt", "decrypt", "multiply_plain")
]
SCALING = "ckks15.multiply"
# It takes minutes and 15 GB, so it runs only when it is named. SEAL has none.
BOOTSTRAP = "ckks16.bootstrap"

Line = dict[str, float]


def install(python: str, requirement: str, *others: str) -> str:
    """The Python of an environment that has the requirement, and any others."""
    prefix = HERE.parent / "target" / requirement.replace("==", "-")
    if not (prefix / "installed").exists():
        create = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", f"python={python}", "pip"]
        subprocess.run(create, check=True)
        subprocess.run([prefix / "bin/pip", "install", "-q", requirement, *others, "numpy"], check=True)
        (prefix / "installed").touch()
    return str(prefix / "bin/python")


def build() -> str:
    """The `pozzolan` command, as users build it."""
    cargo = ["cargo", "build", "--release", "--bin", "pozzolan", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(cargo, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return str(next(filter(None, (json.loads(message).get("executable") for message in messages))))


def measure(command: list[str]) -> Line:
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    if run.returncode != 0:
        sys.exit(f"{command} failed:\n{run.stderr}")
    line: Line = json.loads(run.stdout)
    return line


def fastest(lines: list[Line]) -> float:
    return min(line["ms"] for line in lines)


def bits(lines: list[Line]) -> str:
    found = [line["precision_bits"] for line in lines if "precision_bits" in line]
    return f"{statistics.median(found):.1f}" if found else "-"


def report(name: str, results: dict[str, list[Line]]) -> None:
    ours, seal = results["pozzolan"], results["SEAL"]
    openfhe = min((lines for side, lines in results.items() if side.startswith("OpenFHE")), key=fastest)
    best = min(seal, openfhe, key=fastest)
    rounds = sorted(theirs["ms"] / own["ms"] for theirs, own in zip(best, ours))
    times = " | ".join(f"{fastest(lines):.3g}" for lines in (ours, seal, openfhe))
    ratio = f"{fastest(best) / fastest(ours):.1f} | {rounds[0]:.1f}, {rounds[-1]:.1f}"
    print(f"| `{name}` | {times} | {ratio} | {bits(ours)}, {bits(seal)}, {bits(openfhe)} |")


def compare_bootstraps(bench: list[str], openfhe: str, rounds: int) -> None:
    sides = {"pozzolan": [*bench, BOOTSTRAP, "--threads=1"]}
    for secret in ["UNIFORM_TERNARY", "SPARSE_ENCAPSULATED"]:
        sides[f"OpenFHE {secret}"] = [openfhe, str(HERE / "openfhe_bootstrap.py"), secret]
    for number in range(1, rounds + 1):
        for side, command in sides.items():
            print(f"round {number}, {side}: {measure(command)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N")
    parser.add_argument("prefixes", nargs="*", help="time only the workloads that start with one of these")
    arguments = parser.parse_args()
    seal, openfhe = install("3.12", "seal-python==4.4.0"), install("3.10", "openfhe==1.6.1.0.22.4")
    bench = [build(), "bench", "--json", "--device=cpu"]
    if arguments.prefixes == [BOOTSTRAP]:
        return compare_bootstraps(bench, openfhe, arguments.rounds)
    names = [name for name in WORKLOADS if name.startswith(tuple(arguments.prefixes or [""]))]
    results: dict[str, dict[str, list[Line]]] = {name: {} for name in names}
    for number in range(1, arguments.rounds + 1):
        for name in names:
            sides = {"pozzolan": [*bench, name, "--threads=1"], "SEAL": [seal, str(HERE / "seal_side.py"), name]}
            if name == SCALING:
                sides["two threads"] = [*bench, name, "--threads=2"]
            # BV leaves CKKS no precision after a rotation.
            for technique in ["HYBRID"] if name.startswith("ckks") else ["HYBRID", "BV"]:
                sides[f"OpenFHE {technique}"] = [openfhe, str(HERE / "openfhe_side.py"), name, technique]
            for side, command in sides.items():
                line = measure(command)
                results[name].setdefault(side, []).append(line)
                print(f"round {number}, {name}, {side}: {line}", file=sys.stderr)
    print("| Workload | pozzolan, ms | SEAL | OpenFHE | Ratio | Least and most in a round | Bits of each |")
    print("|---|---|---|---|---|---|---|")
    for name in names:
        report(name, results[name])
    if SCALING in results:
        one, two = (results[SCALING][side] for side in ("pozzolan", "two threads"))
        rounds = " ".join(f"{a['ms'] / b['ms']:.2f}" for a, b in zip(one, two))
        print(f"\n{SCALING} on two threads: {fastest(two):.3g} ms, {fastest(one) / fastest(two):.2f}x; by round {rounds}")


if __name__ == "__main__":
    main()
