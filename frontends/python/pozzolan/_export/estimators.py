"""Exporting an estimator or a pipeline of scikit-learn, which may end in XGBoost or LightGBM."""

import copy
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, StringTensorType
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.svm import SVC, LinearSVC, NuSVC

from .._models.outputs import Method, label_name, shaped_name
from .._models.tables import as_array, column_names, is_frame, is_missing, select
from ..errors import ExportError, InputError, ModelError
from . import boosters, graphs
from .checking import Original
from .encoders import check_categories, convert_ordinal_encoder

_OPSETS = {"": 17, "ai.onnx.ml": 3}
_HINT = "; docs/export.md lists the settings that converters get wrong"


def original(model: Any, sample: Any) -> Original:
    """Returns an estimator's results for a sample, and the ways to convert it."""
    model = boosters.as_estimator(getattr(model, "best_estimator_", model))
    if not hasattr(model, "predict"):
        raise ModelError(f"a {type(model).__name__} has no `predict`: end the pipeline in a model")
    sample = sample if is_frame(sample) or hasattr(sample, "toarray") else as_array(sample)
    if column_names(sample):
        sample = _in_fitted_order(model, sample)
    results = _results(model, sample)
    classes = _classes(model, results)
    misses_zeros = boosters.is_xgboost(_last_step(model)) and _ends_sparse(model, sample)

    # Converters take only some forms of a model, so a copy is put in those.
    model = copy.deepcopy(model)
    width = sample.shape[1]
    names = column_names(sample) or _fitted_names(model)
    for step in _steps(model):
        _blank_missing_texts(step)
        _select_by_position(step)
        if isinstance(step, OneHotEncoder | OrdinalEncoder):
            check_categories(step.categories_)
    used = _drop_unused_columns(_first_step(model), width)
    if len(used) < width:
        names = [names[at] for at in used]
        sample = sample[names] if is_frame(sample) else as_array(sample)[:, used]
    cells = as_array(sample.to_numpy() if is_frame(sample) else sample)
    are_texts = [_has_texts(cells[:, at]) for at in range(len(used))]
    categories = boosters.categories(_first_step(model), sample)
    check_categories(categories.values())
    shape = results["predict"].shape[1:]
    name = shaped_name("prediction", (), shape) if classes is None else label_name(classes)
    has_scores = "decision_function" in results

    def convert(real: Any) -> Any:
        final = _last_step(model)
        boosters.register(final)
        inputs = _inputs(model, [False] * len(used) if categories else are_texts, real)
        # LinearSVC lacks the option, which a pipeline hands to any classifier that has no other.
        option = "nocl" if isinstance(final, LinearSVC) else "zipmap"
        options = {id(final): {option: False}} if is_classifier(final) else None
        onnx = convert_sklearn(
            model,
            initial_types=inputs,
            target_opset=_OPSETS,
            options=options,
            custom_conversion_functions={OrdinalEncoder: convert_ordinal_encoder},
        )
        graphs.route_missing_values(onnx, final)
        if real is DoubleTensorType:
            graphs.round_before_trees(onnx)
        if misses_zeros:
            graphs.miss_zeros_before_trees(onnx)
        if has_scores and results["decision_function"].ndim == 1:
            graphs.pair_binary_scores(onnx, is_reversed=isinstance(final, SVC | NuSVC))
        if categories:
            graphs.encode_categories(onnx, categories, len(used))
        scores = "probability" if "predict_proba" in results else "score" if has_scores else None
        graphs.name_outputs(onnx, name, classes, scores)
        return onnx

    conversions = [functools.partial(convert, real) for real in (FloatTensorType, DoubleTensorType)]
    return Original(sample, names, results, conversions, classes, _HINT)


def _fitted_names(model: Any) -> list[str]:
    names = [str(name) for name in getattr(model, "feature_names_in_", [])]
    # LightGBM makes names up for an array.
    return [] if names == [f"Column_{at}" for at in range(len(names))] else names


def _in_fitted_order(model: Any, frame: Any) -> Any:
    fitted = _fitted_names(model)
    # LightGBM puts underscores for the spaces in its names.
    spellings = {name.replace(" ", "_"): name for name in column_names(frame)}
    spellings |= {name: name for name in column_names(frame)}
    return select(frame, [spellings.get(name, name) for name in fitted]) if fitted else frame


def _results(model: Any, sample: Any) -> dict[Method, NDArray[Any]]:
    methods: list[Method] = ["predict"]
    if is_classifier(model) and hasattr(model, "predict_proba"):
        methods.insert(0, "predict_proba")
    elif is_classifier(model) and hasattr(model, "decision_function") and not _votes(model):
        methods.insert(0, "decision_function")
    try:
        return {method: np.asarray(getattr(model, method)(sample)) for method in methods}
    except NotFittedError as failure:
        raise ModelError(f"the model has not been fitted: {failure}") from failure
    except (IndexError, KeyError, TypeError, ValueError) as failure:
        raise InputError(f"the model itself does not take the sample: {failure}") from failure


def _votes(model: Any) -> bool:
    """Returns whether a classifier's pairs of classes vote, whose scores no export gives."""
    return hasattr(_last_step(model), "decision_function_shape") and len(model.classes_) > 2


def _classes(model: Any, results: dict[Method, NDArray[Any]]) -> NDArray[Any] | None:
    labels = results["predict"]
    if not is_classifier(model):
        # A clustering labels its rows too.
        is_clustering = hasattr(_last_step(model), "cluster_centers_")
        count = len(_last_step(model).cluster_centers_) if is_clustering else 0
        return np.arange(count, dtype=labels.dtype) if is_clustering else None
    if labels.ndim > 1:
        raise ExportError(
            "a classifier with several targets cannot be compiled: compile each alone"
        )
    return np.asarray(model.classes_)


def _steps(model: Any) -> Iterator[Any]:
    """Yields a model and every fitted step inside it."""
    yield model
    parts = [step for _, step in model.steps] if isinstance(model, Pipeline) else []
    parts += [step for _, step, _ in getattr(model, "transformers_", [])]
    parts += [step for _, step in getattr(model, "transformer_list", [])]
    for part in parts:
        yield from _steps(part)


def _first_step(model: Any) -> Any:
    return _first_step(model.steps[0][1]) if isinstance(model, Pipeline) else model


def _last_step(model: Any) -> Any:
    return _last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def _ends_sparse(model: Any, sample: Any) -> bool:
    """Returns whether a pipeline's last step is given a sparse matrix."""
    if not isinstance(model, Pipeline):
        return hasattr(sample, "toarray")
    return _ends_sparse(model[-1], model[:-1].transform(sample) if len(model) > 1 else sample)


def _has_texts(cells: NDArray[Any]) -> bool:
    return cells.dtype.kind in "OUT" and any(isinstance(cell, str) for cell in cells.tolist())


def _blank_missing_texts(step: Any) -> None:
    """Makes the empty text stand for a missing one, as it does in a row."""
    if isinstance(step, SimpleImputer) and _has_texts(step.statistics_):
        if not all(isinstance(filler, str) for filler in step.statistics_):
            raise ExportError(
                "one SimpleImputer fills both texts and numbers, which skl2onnx cannot export: "
                "give each kind of column its own entry in the ColumnTransformer"
            )
        if is_missing(step.missing_values):
            step.missing_values = ""
    elif isinstance(step, OneHotEncoder | OrdinalEncoder):
        for categories in filter(_has_texts, step.categories_):
            if categories.dtype.kind == "O":
                categories[[is_missing(category) for category in categories]] = ""


def _select_by_position(step: Any) -> None:
    """Replaces a column transformer's names, masks and slices, which converters may misread."""
    if not isinstance(step, ColumnTransformer):
        return
    names = list(getattr(step, "feature_names_in_", []))

    def positions(chosen: Any) -> list[int]:
        if isinstance(chosen, slice):
            start = names.index(chosen.start) if isinstance(chosen.start, str) else chosen.start
            stop = names.index(chosen.stop) + 1 if isinstance(chosen.stop, str) else chosen.stop
            return list(range(step.n_features_in_))[start : stop : chosen.step]
        chosen = np.atleast_1d(chosen).tolist()
        chosen = [names.index(one) if isinstance(one, str) else one for one in chosen]
        return list(np.arange(step.n_features_in_)[chosen].tolist())

    parts = [(name, part, positions(chosen)) for name, part, chosen in step.transformers_]
    step.transformers_ = [part for part in parts if part[2] and not _is_dropped(part[1])]


def _is_dropped(part: Any) -> bool:
    return isinstance(part, str) and part == "drop"


def _drop_unused_columns(first: Any, width: int) -> list[int]:
    """Returns the columns that a model reads. If it has names, it is then left with just those."""
    if not isinstance(first, ColumnTransformer) or not hasattr(first, "feature_names_in_"):
        return list(range(width))
    used = sorted({at for _, _, chosen in first.transformers_ for at in chosen})
    first.transformers_ = [
        (name, part, [used.index(at) for at in chosen])
        for name, part, chosen in first.transformers_
    ]
    return used


def _inputs(model: Any, are_texts: list[bool], real: Any) -> list[tuple[str, Any]]:
    """Returns one input for all the columns if they are alike, and otherwise one for each."""
    kinds = [StringTensorType if is_text else real for is_text in are_texts]
    if any(are_texts) and (isinstance(_first_step(model), ColumnTransformer) or not all(are_texts)):
        return [(f"column{at}", kind([None, 1])) for at, kind in enumerate(kinds)]
    return [("input", kinds[0]([None, len(kinds)]))]
