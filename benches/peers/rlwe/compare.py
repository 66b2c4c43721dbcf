#!/usr/bin/env python3
"""Times pozzolan's CKKS, BGV and BFV against SEAL, OpenFHE, Lattigo and Poulpy, on one thread, in interleaved rounds.

It installs the peers from PyPI under benches/peers/target, and needs micromamba for their Pythons, and nightly Rust for Poulpy.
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
PEERS = ["SEAL", "OpenFHE", "Lattigo", "Poulpy"]
SCALING = "ckks15.multiply"
POULPY_PRESET = "n16_d35_k733_p20_s2c"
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


def build_poulpy() -> str:
    folder = HERE.parent / "poulpy"
    features = ["--features=ifma"] if "avx512ifma" in Path("/proc/cpuinfo").read_text() else []
    subprocess.run(["cargo", "+nightly", "build", "--release", "--target-dir=target", *features], cwd=folder, check=True)
    return str(folder / "target/release/pozzolan-poulpy-peer")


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
    ours = results["pozzolan"]
    settings = ([lines for side, lines in results.items() if side.startswith(peer)] for peer in PEERS)
    peers = [min(runs, key=fastest, default=[]) for runs in settings]
    best = min(filter(None, peers), key=fastest)
    rounds = sorted(theirs["ms"] / own["ms"] for theirs, own in zip(best, ours))
    times = " | ".join(f"{fastest(lines):.3g}" if lines else "" for lines in (ours, *peers))
    ratio = f"{fastest(best) / fastest(ours):.1f} | {rounds[0]:.1f}, {rounds[-1]:.1f}"
    print(f"| `{name}` | {times} | {ratio} | {', '.join(map(bits, (ours, *peers)))} |")


def compare_bootstraps(bench: list[str], openfhe: str, lattigo: list[str], poulpy: str, rounds: int) -> None:
    sides = {f"pozzolan {name}": [*bench, name, "--threads=1"] for name in (BOOTSTRAP, f"{BOOTSTRAP}_fast", f"{BOOTSTRAP}_complex")}
    sides["OpenFHE"] = [openfhe, str(HERE / "openfhe_bootstrap.py"), "SPARSE_ENCAPSULATED"]
    sides["Lattigo"] = [*lattigo, BOOTSTRAP, "5"]
    sides["Poulpy"] = [poulpy, BOOTSTRAP, POULPY_PRESET]
    for number in range(1, rounds + 1):
        for side, command in sides.items():
            print(f"round {number}, {side}: {measure(command)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N")
    parser.add_argument("prefixes", nargs="*", help="time only the workloads that start with one of these")
    arguments = parser.parse_args()
    seal, openfhe = install("3.12", "seal-python==4.4.0"), install("3.10", "openfhe==1.6.1.0.22.4")
    lattigo = [install("3.11", "orion-fhe==1.0.2", "--no-deps"), str(HERE / "lattigo_side.py")]
    poulpy = build_poulpy()
    bench = [build(), "bench", "--json", "--device=cpu"]
    if arguments.prefixes == [BOOTSTRAP]:
        return compare_bootstraps(bench, openfhe, lattigo, poulpy, arguments.rounds)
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
            if name.startswith("ckks") and name.endswith((".multiply", ".rotate")):
                # One special prime is the most that the security table allows.
                sides.update({f"Lattigo {special}": [*lattigo, name, special] for special in "123"})
                sides["Poulpy"] = [poulpy, name]
            for side, command in sides.items():
                line = measure(command)
                results[name].setdefault(side, []).append(line)
                print(f"round {number}, {name}, {side}: {line}", file=sys.stderr)
    print("| Workload | pozzolan, ms | SEAL | OpenFHE | Lattigo | Poulpy | Ratio | Least and most in a round | Bits of each |")
    print("|---|---|---|---|---|---|---|---|---|")
    for name in names:
        report(name, results[name])
    if SCALING in results:
        one, two = (results[SCALING][side] for side in ("pozzolan", "two threads"))
        rounds = " ".join(f"{a['ms'] / b['ms']:.2f}" for a, b in zip(one, two))
        print(f"\n{SCALING} on two threads: {fastest(two):.3g} ms, {fastest(one) / fastest(two):.2f}x; by round {rounds}")


if __name__ == "__main__":
    main()
