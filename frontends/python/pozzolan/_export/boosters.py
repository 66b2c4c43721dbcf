"""What XGBoost's and LightGBM's models need before skl2onnx can convert them."""

import json
from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx.common.shape_calculator import (
    calculate_linear_classifier_output_shapes,
    calculate_linear_regressor_output_shapes,
)
from sklearn.base import is_classifier
from sklearn.preprocessing import LabelEncoder

from ..errors import ExportError, InputError

_CLASSIFIER_OPTIONS: dict[str, Any] = {"nocl": [True, False], "zipmap": [True, False, "columns"]}


def _library(model: Any) -> str | None:
    names = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next((name for name in ("xgboost", "lightgbm") if name in names), None)


def is_xgboost(model: Any) -> bool:
    return _library(model) == "xgboost"


def as_estimator(model: Any) -> Any:
    """Returns a bare `Booster` as its library's estimator, and any other model as it is."""
    if type(model).__name__ != "Booster":
        return model
    if is_xgboost(model):
        import xgboost

        objective = json.loads(model.save_config())["learner"]["objective"]["name"]
        classifies = objective.startswith(("binary:", "multi:"))
        estimator = xgboost.XGBClassifier() if classifies else xgboost.XGBRegressor()
        estimator.load_model(model.save_raw())
        # An estimator would stop at the best round, and a booster's own `predict` does not.
        estimator.get_booster().set_attr(best_iteration=None, best_score=None)
        return estimator
    return _lightgbm_estimator(model)


def _lightgbm_estimator(booster: Any) -> Any:
    """Returns an estimator as `fit` leaves it, since LightGBM cannot load a booster into one."""
    import lightgbm

    objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
    estimator: Any = lightgbm.LGBMRegressor(objective=objective)
    if objective in ("binary", "multiclass", "multiclassova"):
        estimator = lightgbm.LGBMClassifier(objective=objective)
        estimator._le = LabelEncoder().fit(range(max(2, booster.num_model_per_iteration())))
        estimator._classes = estimator._le.classes_
        estimator._n_classes = len(estimator._classes)
    estimator._Booster, estimator._objective, estimator.fitted_ = booster, objective, True
    estimator._n_features = estimator._n_features_in = booster.num_feature()
    return estimator


def register(model: Any) -> None:
    """Tells skl2onnx of a booster's converter, and puts the booster in the form that it takes."""
    library = _library(model)
    if library == "xgboost":
        from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost

        converter = convert_xgboost
        booster = model.get_booster()
        booster.feature_names = None
    elif library == "lightgbm":
        from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm

        if model.booster_.params.get("zero_as_missing"):
            raise ExportError("LightGBM's converter gets `zero_as_missing` wrong: train without it")
        converter = convert_lightgbm
    else:
        return
    kind = type(model)
    if is_classifier(model):
        shapes, options = calculate_linear_classifier_output_shapes, _CLASSIFIER_OPTIONS
    else:
        shapes, options = calculate_linear_regressor_output_shapes, {"split": None}
    update_registered_converter(kind, kind.__name__, shapes, converter, options=options)


def categories(model: Any, sample: Any) -> dict[int, list[Any]]:
    """Returns the categories of each column that a booster takes as pandas' `category`."""
    library = _library(model)
    if library is None or not hasattr(sample, "dtypes"):
        return {}
    columns = [at for at, kind in enumerate(sample.dtypes) if str(kind) == "category"]
    if library == "lightgbm":
        return dict(zip(columns, model.booster_.pandas_categorical or [], strict=True))
    if not columns:
        return {}
    found = {at: sample.iloc[:, at].cat.categories.tolist() for at in columns}
    # XGBoost keeps its categories' names only in part, but it knows how many there were.
    trees = json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"]
    counts = np.diff(trees.get("model", {}).get("cats", {}).get("feature_segments", []))
    for at, names in found.items():
        if len(counts) and counts[at] != len(names):
            raise InputError(
                f"the sample's column {sample.columns[at]!r} has {len(names)} categories, and the "
                f"model was trained on {counts[at]}: give it the training set's dtype"
            )
    return found
