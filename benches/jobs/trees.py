"""Trains and exports the models of the benchmarks of trees, with seeds and on one thread.

A model has the files NAME.onnx, NAME.csv with its held-out rows, NAME.expected.csv with
onnxruntime's answers, and NAME.truth.csv with the rows' true labels. The models of the breast
cancer table also have NAME.train.csv, on which the peer trains its own.
"""

import argparse
import csv
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxmltools
import onnxruntime
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

Array = NDArray[Any]

ROOT = Path(__file__).resolve().parents[2]
SEED = 7
SYNTHETIC_TRAINING_ROWS = 20_000
SYNTHETIC_ROWS = 16_384


@dataclass(frozen=True)
class Rows:
    features: Array
    labels: Array


@dataclass(frozen=True)
class Split:
    training: Rows
    held_out: Rows


def breast_cancer() -> Split:
    """The table of the examples, with 170 of its 569 rows held out."""
    table = np.loadtxt(ROOT / "examples/data/breast_cancer.csv", delimiter=",", skiprows=1)
    order = np.random.default_rng(SEED).permutation(len(table))
    held_out, training = (
        Rows(table[rows, :-1].astype(np.float32), table[rows, -1].astype(np.int64))
        for rows in np.split(order, [len(table) * 3 // 10])
    )
    return Split(training, held_out)


def synthetic() -> Split:
    """Rows of 30 features, with enough wrong labels that the trees grow about 45 leaves each."""
    count = SYNTHETIC_TRAINING_ROWS
    features, labels = make_classification(
        count + SYNTHETIC_ROWS, 30, n_informative=20, flip_y=0.035, random_state=SEED
    )
    features = features.astype(np.float32)
    return Split(Rows(features[:count], labels[:count]), Rows(features[count:], labels[count:]))


def boosted_trees(rows: Rows) -> onnx.ModelProto:
    trees = XGBClassifier(n_estimators=100, max_depth=6, random_state=SEED, n_jobs=1)
    trees.fit(rows.features, rows.labels)
    types = [("input", FloatTensorType([None, rows.features.shape[1]]))]
    model: onnx.ModelProto = onnxmltools.convert_xgboost(trees, initial_types=types)
    return model


def leafwise_trees(rows: Rows) -> onnx.ModelProto:
    trees = LGBMClassifier(random_state=SEED, n_jobs=1, verbose=-1)
    trees.fit(rows.features, rows.labels)
    types = [("input", FloatTensorType([None, rows.features.shape[1]]))]
    model: onnx.ModelProto = onnxmltools.convert_lightgbm(trees, initial_types=types, zipmap=False)
    return model


def logistic(rows: Rows) -> onnx.ModelProto:
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    pipeline.fit(rows.features, rows.labels)
    model: onnx.ModelProto = to_onnx(pipeline, rows.features[:1], options={"zipmap": False})
    return model


MODELS: dict[str, tuple[Callable[[], Split], Callable[[Rows], onnx.ModelProto]]] = {
    "xgboost": (breast_cancer, boosted_trees),
    "lightgbm": (breast_cancer, leafwise_trees),
    "logistic": (breast_cancer, logistic),
    "synthetic": (synthetic, boosted_trees),
}


def count_trees(model: onnx.ModelProto) -> dict[str, int]:
    """The numbers of leaves and of distinct thresholds, if the model has trees."""
    lists = {attribute.name: attribute for node in model.graph.node for attribute in node.attribute}
    if "nodes_modes" not in lists:
        return {}
    modes = lists["nodes_modes"].strings
    nodes = zip(modes, lists["nodes_featureids"].ints, lists["nodes_values"].floats, strict=True)
    splits = [(feature, value) for mode, feature, value in nodes if mode != b"LEAF"]
    return {"leaves": len(modes) - len(splits), "distinct_thresholds": len(set(splits))}


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def labelled(labels: Array, rows: Array) -> list[list[object]]:
    return [[label, *row] for label, row in zip(labels, rows, strict=True)]


def make(name: str, folder: Path) -> None:
    load, train = MODELS[name]
    split = load()
    model = train(split.training)
    # The exporters make up a random name.
    model.graph.name = name

    rows = split.held_out
    session = onnxruntime.InferenceSession(model.SerializeToString())
    labels, probabilities = session.run(None, {model.graph.input[0].name: rows.features})
    names = [f"x{index}" for index in range(rows.features.shape[1])]
    results = ["label", "probabilities_0", "probabilities_1"]
    write_table(folder / f"{name}.csv", names, rows.features)
    write_table(folder / f"{name}.expected.csv", results, labelled(labels, probabilities))
    write_table(folder / f"{name}.truth.csv", ["label"], rows.labels[:, None])
    if load is breast_cancer:
        training = labelled(split.training.labels, split.training.features)
        write_table(folder / f"{name}.train.csv", ["label", *names], training)
    onnx.save(model, folder / f"{name}.onnx")
    print(json.dumps({"model": name, "rows": len(labels), **count_trees(model)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+", choices=MODELS)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.models:
        make(name, arguments.folder)


if __name__ == "__main__":
    main()
