"""Edits to a converter's ONNX graph, which keep what the converter loses of its model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_ML = "ai.onnx.ml"


def _trees(onnx: Any) -> list[Any]:
    return [node for node in onnx.graph.node if node.op_type.startswith("TreeEnsemble")]


def _attribute(node: Any, name: str) -> Any:
    return next((attribute for attribute in node.attribute if attribute.name == name), None)


def _import_ml(onnx: Any, version: int) -> None:
    """Makes the graph import at least this version of the operators of `ai.onnx.ml`."""
    imports = [own for own in onnx.opset_import if own.domain == _ML]
    for own in imports:
        own.version = max(own.version, version)
    if not imports:
        onnx.opset_import.append(helper.make_opsetid(_ML, version))


def route_missing_values(onnx: Any, model: Any) -> None:
    """Gives the splits of a scikit-learn tree or forest their branches for missing values."""
    members = [model] if hasattr(model, "tree_") else getattr(model, "estimators_", [])
    takes_gaps = model.__sklearn_tags__().input_tags.allow_nan
    if not takes_gaps or len(_trees(onnx)) != 1 or not isinstance(members, list):
        return
    if not members or not all(hasattr(member, "tree_") for member in members):
        return
    [node] = _trees(onnx)
    places = zip(
        _attribute(node, "nodes_treeids").ints, _attribute(node, "nodes_nodeids").ints, strict=True
    )
    lefts = [member.tree_.missing_go_to_left for member in members]
    routes = _attribute(node, "nodes_missing_value_tracks_true")
    routes.ints[:] = [int(lefts[tree][split]) for tree, split in places]


def _insert_before(onnx: Any, node: Any, step: Any) -> None:
    """Makes a node read the result of a new step, in place of its first input."""
    node.input[0] = step.output[0]
    onnx.graph.node.insert(list(onnx.graph.node).index(node), step)


def round_before_trees(onnx: Any) -> None:
    """Rounds doubles to floats just before the trees, as XGBoost and scikit-learn's forests do."""
    for node in _trees(onnx):
        rounded = f"{node.output[0]}_floats"
        cast = helper.make_node("Cast", [node.input[0]], [rounded], to=TensorProto.FLOAT)
        _insert_before(onnx, node, cast)


def miss_zeros_before_trees(onnx: Any) -> None:
    """Makes each zero a missing value, as XGBoost does with those that a sparse matrix omits."""
    for node in _trees(onnx):
        values: dict[str, Any] = {"replaced_value_float": 0.0, "imputed_value_floats": [np.nan]}
        stored = f"{node.output[0]}_stored"
        step = helper.make_node("Imputer", [node.input[0]], [stored], domain=_ML, **values)
        _insert_before(onnx, node, step)


def pair_binary_scores(onnx: Any, is_reversed: bool) -> None:
    """Gives two classes opposite scores. The converter's last one is the first's if reversed."""
    scores = onnx.graph.output[1]
    onnx.graph.initializer.append(numpy_helper.from_array(np.array([-1]), "last_position"))
    pair = ["last_score", "opposite_score"] if is_reversed else ["opposite_score", "last_score"]
    onnx.graph.node.extend(
        [
            helper.make_node("Gather", [scores.name, "last_position"], ["last_score"], axis=1),
            helper.make_node("Neg", ["last_score"], ["opposite_score"]),
            helper.make_node("Concat", pair, ["paired_scores"], axis=1),
        ]
    )
    scores.name = "paired_scores"


def encode_categories(onnx: Any, categories: dict[int, list[Any]], width: int) -> None:
    """Replaces the one input by one for each column, and turns categories into their codes.

    A category that is unknown or missing becomes NaN, as it does in both boosters.
    """
    whole = onnx.graph.input.pop()
    nodes, features = [], []
    for at in range(width):
        name, keys = f"column{at}", categories.get(at)
        is_text = keys is not None and any(isinstance(key, str) for key in keys)
        kind = TensorProto.STRING if is_text else TensorProto.FLOAT
        onnx.graph.input.append(helper.make_tensor_value_info(name, kind, [None, 1]))
        features.append(name if keys is None else f"{name}_code")
        if keys is not None:
            table: dict[str, Any] = {"values_floats": [float(code) for code in range(len(keys))]}
            if is_text:
                table["keys_strings"] = [str(key) for key in keys]
                if "" not in keys:
                    table["keys_strings"].append("")
                    table["values_floats"].append(np.nan)
            else:
                table["keys_floats"] = [float(key) for key in keys]
            nodes.append(
                helper.make_node(
                    "LabelEncoder", [name], features[-1:], domain=_ML, default_float=np.nan, **table
                )
            )
    nodes.append(helper.make_node("Concat", features, [whole.name], axis=1))
    for position, node in enumerate(nodes):
        onnx.graph.node.insert(position, node)
    _import_ml(onnx, 2)


def name_outputs(onnx: Any, name: str, classes: NDArray[Any] | None, scores: str | None) -> None:
    """Names the outputs as `Outputs` reads them, and drops those that were not compared."""
    first, *others = [output.name for output in onnx.graph.output]
    for node in onnx.graph.node:
        for names in (node.input, node.output):
            names[:] = [f"{own}_inside" if own in (name, scores) else own for own in names]
    first, *others = [f"{own}_inside" if own in (name, scores) else own for own in [first, *others]]

    label = onnx.graph.output[0]
    del onnx.graph.output[1:]
    onnx.graph.node.append(helper.make_node("Identity", [first], [name]))
    label.name = name
    if classes is not None and scores is not None:
        if classes.dtype.kind in "OUT" and all(isinstance(one, str) for one in classes.tolist()):
            labels: dict[str, Any] = {"classlabels_strings": classes.tolist()}
        else:
            labels = {"classlabels_int64s": classes.astype(np.int64).tolist()}
        onnx.graph.node.append(
            helper.make_node("ZipMap", others[:1], [scores], domain=_ML, **labels)
        )
        onnx.graph.output.append(helper.make_empty_tensor_value_info(scores))
        _import_ml(onnx, 1)
