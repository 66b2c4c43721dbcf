"""Exporting a model to ONNX with its own library's converter, and checking the export.

Each library is imported only for a model of its own, since none is required.
"""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

from .._progress import showing
from ..errors import ExportError, InputError, ModelError
from .checking import Checked, Original, check

_EXTRAS = {
    "lightgbm": "lightgbm",
    "onnx": "sklearn",
    "onnxmltools": "lightgbm",
    "onnxscript": "torch",
    "packaging": "lightgbm",
    "skl2onnx": "sklearn",
    "sklearn": "sklearn",
}


def export(model: Any, sample: Any, error: float) -> Checked:
    """Returns the first export of a model that agrees with it on a sample."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if libraries.isdisjoint({"sklearn", "xgboost", "lightgbm", "torch"}):
        raise ModelError(
            f"a {type(model).__name__} cannot be compiled: give a model of scikit-learn, XGBoost, "
            "LightGBM or PyTorch, or an ONNX file"
        )
    if sample is None:
        raise InputError("give a sample of rows, such as the training set, to check the export on")
    try:
        with _quiet():
            with showing("running the model on the sample"):
                original = _original(model, sample, libraries)
            failures = []
            for convert in original.conversions:
                try:
                    return check(original, _converted(convert), error)
                except ModelError as failure:
                    failures.append(failure)
            raise failures[0]
    except ModuleNotFoundError as missing:
        own = [name for name in ("torch", "xgboost", "lightgbm") if name in libraries]
        extra = own[0] if own else _EXTRAS.get((missing.name or "").partition(".")[0], "sklearn")
        message = f'exporting this model needs {missing.name}: pip install "pozzolan[{extra}]"'
        raise ExportError(message) from missing


def _original(model: Any, sample: Any, libraries: set[str]) -> Original:
    if "torch" in libraries:
        from . import networks

        return networks.original(model, sample)
    with _retired_estimators():
        from . import estimators

    return estimators.original(model, sample)


@contextlib.contextmanager
def _retired_estimators() -> Iterator[None]:
    """Lends scikit-learn the two names that it dropped in 1.10, and that skl2onnx 1.20 imports."""
    from sklearn import linear_model

    names = ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor")
    lent = [name for name in names if not hasattr(linear_model, name)]
    try:
        for name in lent:
            setattr(linear_model, name, type(name, (), {}))
        yield
    finally:
        for name in lent:
            delattr(linear_model, name)


def _converted(convert: Any) -> bytes:
    try:
        with showing("exporting"):
            onnx: bytes = convert().SerializeToString()
    except (ModuleNotFoundError, ModelError):
        raise
    except Exception as failure:
        summary = str(failure).strip().partition("\n")[0][:500]
        raise ExportError(f"the converter failed: {type(failure).__name__}: {summary}") from failure
    return onnx


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Keeps the converters' remarks from the user, since the check says whether they matter."""
    loggers = [logging.getLogger(name) for name in ("torch.onnx", "onnxscript", "onnx_ir")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
