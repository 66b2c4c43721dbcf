"""Puts the LWE instances in `estimates.csv` through the lattice estimator, and rewrites the file.

    python tests/security/estimate.py CHECKOUT

CHECKOUT is a folder with https://github.com/malb/lattice-estimator, and the Python must have
SageMath. `commons/src/estimates.rs` checks that the instances are the library's, and
`docs/estimates.md` explains the columns.
"""

import argparse
import csv
import importlib
import math
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).with_name("estimates.csv")
INPUTS = ["name", "level", "dimension", "ring", "modulus_bits", "secret", "noise"]
# The estimator's own range of block sizes.
LEAST_BLOCK = 40
MOST_BLOCK = 1754
# Guessing more coefficients of a dense secret costs over 2^256, even by meeting in the middle.
MOST_DENSE_GUESSES = 512


@dataclass(frozen=True)
class Instance:
    """LWE modulo `2^modulus_bits`, with any number of samples, in a ring of `ring` coefficients."""

    dimension: int
    ring: int
    modulus_bits: int
    secret: str
    noise: str


# Figures in bits that an estimator must reproduce before it is used. They are from
# `sparse_estimates.txt` in https://github.com/TabOg/mlwe-hybrids, which goes with ePrint 2026/279.
CONTROL = Instance(2**13, 2**13, 178, "sparse:256", "gaussian:3.2")
CONTROL_BITS = {
    "usvp": 154.6,
    "bdd": 154.1,
    "dual": 155.9,
    "dual_hybrid": 153.5,
    "hybrid": 151.0,
    "mitm_hybrid": 149.0,
    "ring_hybrid": 142.6,
    "ring_mitm_hybrid": 140.2,
}
# The hybrids' searches differ from the published ones, so they end at slightly different points.
CONTROL_TOLERANCE = 0.2


def minimize(function: Callable[[int], float], low: int, high: int) -> float:
    """Returns the least value on a grid from `low` to `high`, which is refined around its best."""
    function = cache(function)
    while True:
        step = max(1, (high - low) // 12)
        best = min([*range(low, high, step), high], key=function)
        if step == 1 or function(best) == math.inf:
            return function(best)
        low, high = max(low, best - step), min(high, best + step)


def bits(cost: Any) -> float:
    """Returns the base-2 logarithm of a cost's operations, which may not fit in a float."""
    operations = cost["rop"]
    return math.inf if operations > 2**1000 else math.log2(operations)


class Estimator:
    """The attacks of a checkout, under the MATZOV cost model and the GSA."""

    def __init__(self, checkout: Path) -> None:
        sys.path.insert(0, str(checkout))
        self.package = importlib.import_module("estimator")
        self.primal = importlib.import_module("estimator.lwe_primal")
        self.prob = importlib.import_module("estimator.prob")
        self.cost_model = {"red_cost_model": self.package.RC.MATZOV}
        self.models = {**self.cost_model, "red_shape_model": "gsa"}

    def distribution(self, name: str) -> Any:
        """Returns the estimator's form of a secret or a noise of the results file."""
        laws = self.package.ND
        match name.split(":"):
            case ["binary"]:
                return laws.Uniform(0, 1)
            case ["ternary"]:
                return laws.Uniform(-1, 1)
            case ["sparse", weight]:
                return laws.SparseTernary(int(weight) // 2, int(weight) - int(weight) // 2)
            case ["tuniform", bound_log]:
                return laws.TUniform(int(bound_log))
            case ["binomial", coin_pairs]:
                return laws.CenteredBinomial(int(coin_pairs))
            case ["gaussian", deviation]:
                return laws.DiscreteGaussian(float(deviation))
        raise ValueError(f"there is no distribution {name!r}")

    def estimate(self, instance: Instance) -> dict[str, float]:
        """Returns the bits of work of each attack, which are infinite where it finds no way."""
        lwe = self.package.LWE
        problem = lwe.Parameters(
            n=instance.dimension,
            q=2**instance.modulus_bits,
            Xs=self.distribution(instance.secret),
            Xe=self.distribution(instance.noise),
        ).normalize()
        return {
            "usvp": bits(lwe.primal_usvp(problem, **self.models)),
            "bdd": bits(lwe.primal_bdd(problem, **self.models)),
            "dual": bits(lwe.dual(problem, **self.cost_model)),
            "dual_hybrid": bits(lwe.dual_hybrid(problem, **self.cost_model)),
            "hybrid": self.hybrid(problem, rotations=1, mitm=False),
            "mitm_hybrid": self.hybrid(problem, rotations=1, mitm=True),
            "ring_hybrid": self.hybrid(problem, rotations=instance.ring, mitm=False),
            "ring_mitm_hybrid": self.hybrid(problem, rotations=instance.ring, mitm=True),
        }

    def hybrid(self, problem: Any, *, rotations: int, mitm: bool) -> float:
        """Returns the bits of the primal hybrid, which guesses some coefficients of the secret.

        The cost of each choice is the estimator's. The search is ours, so that the attack can try
        every rotation of the secret against one reduced basis, as in ePrint 2026/279. As in
        `LWE.estimate`, meeting in the middle goes with Babai's algorithm.
        """
        weight = problem.Xs.hamming_weight
        most_guessed = problem.n - 1
        if not problem.Xs.is_sparse:
            most_guessed = min(most_guessed, MOST_DENSE_GUESSES)

        def with_guessed(guessed: int) -> float:
            weights = range(max(0, guessed - problem.n + weight), min(guessed, weight) + 1)
            guesses = [self.guess(problem, guessed, most, rotations) for most in weights]

            def with_guess(index: int) -> float:
                size, chance = guesses[index]
                choices = {"zeta": guessed, "search_space": size, "hit_probability": chance}
                choices |= {"params": problem, "babai": mitm, "mitm": mitm, **self.models}
                cost = self.primal.PrimalHybrid.cost
                return minimize(lambda block: bits(cost(block, **choices)), LEAST_BLOCK, MOST_BLOCK)

            return minimize(with_guess, 0, len(guesses) - 1)

        return minimize(with_guessed, 0, most_guessed)

    def guess(self, problem: Any, guessed: int, weight: int, rotations: int) -> tuple[Any, Any]:
        """Returns the number of guesses of at most a weight, and the chance that one is right."""
        size, chance = self.prob.guessing_set_and_hit_probability(guessed, problem.Xs, weight)
        if rotations == 1 or not 0 < float(chance) < 1:
            return size * rotations, chance
        # Written as `1 - (1 - p)^N`, this would round to 0 for `p` under 2^-53.
        return size * rotations, -math.expm1(rotations * math.log1p(-float(chance)))


def commit_of(checkout: Path) -> str:
    """Returns the commit of a checkout, with a mark if its files have changed."""
    if not (checkout / ".git").exists():
        sys.exit(f"{checkout} is not a git checkout: say what it is with --source")
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return "commit " + subprocess.check_output(command, cwd=checkout, text=True).strip()


def check_control(estimator: Estimator) -> None:
    """Exits unless the estimator reproduces the published figures."""
    for attack, found in estimator.estimate(CONTROL).items():
        published = CONTROL_BITS[attack]
        print(f"control, {attack}: {found:.2f}, published as {published}", file=sys.stderr)
        if abs(found - published) > CONTROL_TOLERANCE:
            sys.exit("this estimator does not reproduce the published figures")


def rounded_down(figure: float) -> str:
    """Returns a figure to two decimals, and never above what it is."""
    return "inf" if figure == math.inf else f"{math.floor(figure * 100) / 100:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Estimates the instances in estimates.csv again.")
    parser.add_argument("checkout", type=Path, help="a folder with the lattice estimator")
    parser.add_argument("--source", help="what that folder holds, if it is not a git checkout")
    arguments = parser.parse_args()
    source = arguments.source or commit_of(arguments.checkout)
    estimator = Estimator(arguments.checkout)
    check_control(estimator)

    estimate = cache(estimator.estimate)
    lines = [f"# estimator: {source}", ",".join([*INPUTS, *CONTROL_BITS])]
    table = [line for line in RESULTS.read_text().splitlines() if not line.startswith("#")]
    for row in csv.DictReader(table):
        instance = Instance(
            dimension=int(row["dimension"]),
            ring=int(row["ring"]),
            modulus_bits=int(row["modulus_bits"]),
            secret=row["secret"],
            noise=row["noise"],
        )
        figures = estimate(instance)
        cells = [row[column] for column in INPUTS]
        cells += [rounded_down(figures[attack]) for attack in CONTROL_BITS]
        lines.append(",".join(cells))
        print(lines[-1], file=sys.stderr)
    RESULTS.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
