"""Concrete ML's side of the benchmarks of trees. Each step prints one line of JSON.

`compile` trains a model on the rows that ours was trained on, since Concrete ML cannot run
that one, and saves its circuit. `time` makes keys and answers one row through the deployment
interface, so the sizes are of what a client and a server would send each other.

The settings are its defaults: 6-bit trees with rounded comparisons, compressed keys and queries,
and trees that the client sums in the clear. The server unpacks its keys once.
"""

import argparse
import json
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from concrete.fhe import EvaluationKeys
from concrete.ml.deployment import FHEModelClient, FHEModelDev, FHEModelServer
from concrete.ml.sklearn import LogisticRegression, XGBClassifier
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from suite.timing import repeat, timed

Array = NDArray[Any]

SEED = 7
ESTIMATORS = {
    "logistic": lambda: LogisticRegression(max_iter=1000),
    "xgboost": lambda: XGBClassifier(n_estimators=100, max_depth=6, random_state=SEED, n_jobs=1),
}


@dataclass(frozen=True)
class Job:
    """One row's answer, from the making of its keys."""

    stages: dict[str, float]
    sizes: dict[str, int]
    probabilities: Array


def read_table(path: Path) -> Array:
    return np.loadtxt(path, delimiter=",", skiprows=1)


def compile_model(folder: Path, name: str) -> dict[str, object]:
    """Saves the circuit, and compares the quantised model with the same one in floats."""
    table = read_table(folder / f"{name}.train.csv")
    scaler = StandardScaler().fit(table[:, 1:])
    training = scaler.transform(table[:, 1:]).astype(np.float32)
    rows = scaler.transform(read_table(folder / f"{name}.csv")).astype(np.float32)
    truth = read_table(folder / f"{name}.truth.csv")

    model, in_floats = ESTIMATORS[name]().fit_benchmark(training, table[:, 0].astype(np.int64))
    exact = in_floats.predict_proba(rows)
    quantised = model.predict_proba(rows)
    circuit, compiling = timed(lambda: model.compile(training))
    saved = folder / f"{name}.concrete"
    FHEModelDev(str(saved / "circuit"), model).save()
    np.savez(saved / "rows.npz", rows=rows, quantised=quantised)
    return {
        "compile_seconds": compiling,
        "bootstraps_per_row": circuit.programmable_bootstrap_count,
        "float_accuracy": float(np.mean(exact.argmax(1) == truth)),
        "accuracy": float(np.mean(quantised.argmax(1) == truth)),
        "labels_changed": int(np.sum(quantised.argmax(1) != exact.argmax(1))),
        "largest_error": float(np.abs(quantised - exact).max()),
    }


def answer(circuit: Path, server: Any, row: Array) -> Job:
    stages = {}
    client = FHEModelClient(str(circuit))
    packed, stages["keys"] = timed(client.get_serialized_evaluation_keys)
    keys, stages["unpack_keys"] = timed(lambda: EvaluationKeys.deserialize(packed))
    query, stages["encrypt"] = timed(lambda: client.quantize_encrypt_serialize(row))
    reply, stages["evaluate"] = timed(lambda: server.run(query, keys))
    result, stages["decrypt"] = timed(lambda: client.deserialize_decrypt_dequantize(reply))
    sizes = {"key_bytes": len(packed), "query_bytes": len(query), "reply_bytes": len(reply)}
    return Job(stages, sizes, result)


def time_model(folder: Path, name: str) -> dict[str, object]:
    """Gives the least time of each stage, and their sums with the keys and without."""
    saved = folder / f"{name}.concrete"
    arrays = np.load(saved / "rows.npz")
    server = FHEModelServer(str(saved / "circuit"))
    row = arrays["rows"][:1]
    jobs = repeat(lambda: answer(saved / "circuit", server, row))
    error = max(float(np.abs(job.probabilities - arrays["quantised"][:1]).max()) for job in jobs)
    if not error <= 1e-3:
        sys.exit(f"Concrete ML is {error} from its own quantised model")

    least = {stage: min(job.stages[stage] for job in jobs) for stage in jobs[0].stages}
    return {
        "seconds": sum(least.values()),
        "seconds_without_keys": least["encrypt"] + least["evaluate"] + least["decrypt"],
        "error_from_quantised": error,
        **jobs[0].sizes,
    }


def main() -> None:
    steps = {"compile": compile_model, "time": time_model}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=steps)
    parser.add_argument("folder", type=Path, help="the folder that jobs/trees.py wrote")
    parser.add_argument("model", choices=ESTIMATORS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    print(json.dumps(steps[arguments.step](arguments.folder, arguments.model)))


if __name__ == "__main__":
    main()
