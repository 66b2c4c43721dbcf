"""Comparing an export with the model that it was made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._models.outputs import Method, Outputs
from .._models.tables import Schema, Table, read
from ..errors import ExportError, ModelError, RowError

# Exports have single-precision weights, whose rounding grows with the size of the results.
_RELATIVE_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Original:
    """A model that is to be exported.

    Attributes:
        sample: The columns of the sample that the export takes.
        names: Those columns' names, or none.
        results: What each of the model's methods gives for the sample.
        conversions: The ways to make a `ModelProto`, from the cheapest to run.
        classes: A classifier's classes.
        hint: What most often makes such an export differ.
    """

    sample: Any
    names: list[str]
    results: dict[Method, NDArray[Any]]
    conversions: Sequence[Callable[[], Any]]
    classes: NDArray[Any] | None = None
    hint: str = ""


@dataclass(frozen=True)
class Checked:
    """An export that agrees with its model, and the sample as its rows."""

    onnx: _native.Onnx
    schema: Schema
    outputs: Outputs
    table: Table


def check(original: Original, file: bytes, error: float) -> Checked:
    """Imports an export, and refuses it unless its results on the sample are the model's own."""
    try:
        onnx = _native.Onnx(file)
    except ModelError as failure:
        raise ModelError(f"the export cannot be run under encryption: {failure}") from None
    schema = replace(Schema(**onnx.schema()), names=original.names)
    table = read(original.sample, schema)
    try:
        with table.locating():
            answers = onnx.predict(table.rows)
    except RowError as failure:
        raise ExportError(f"the export refuses the sample's {failure}{original.hint}") from None

    outputs = Outputs(schema.columns, answers)
    if original.classes is not None:
        outputs.classes, outputs.label_type = original.classes, original.classes.dtype

    for method, expected in original.results.items():
        if not outputs.has(method):
            raise ExportError(f"the export has no output for {method}")
        try:
            found = outputs.values(method, answers["columns"]).reshape(expected.shape)
        except ValueError:
            raise ExportError(f"the export's {method} has another shape than the model's") from None
        if expected.dtype.kind == "f" and (method != "predict" or original.classes is None):
            differs = ~(np.abs(found - expected) <= _tolerance(expected, error))
        else:
            differs = (found != expected) & ~_near_ties(original, error)
        if len(rows := np.flatnonzero(differs.reshape(len(expected), -1).any(axis=1))):
            row = rows[0]
            raise ExportError(
                f"the export differs from the model on {len(rows)} of {len(expected)} rows: "
                f"for row {table.row_label(int(row))!r}, {method} gives {expected[row]}, "
                f"and the export {found[row]}{original.hint}"
            )
    return Checked(onnx, schema, outputs, table)


def _tolerance(expected: NDArray[Any], error: float) -> float:
    return error + _RELATIVE_TOLERANCE * float(np.abs(expected).max())


def _near_ties(original: Original, error: float) -> NDArray[np.bool_] | np.bool_:
    """Returns the rows whose label may be either, since their best two scores are so near."""
    scores = original.results.get("predict_proba", original.results.get("decision_function"))
    if scores is None:
        return np.False_
    best = np.sort(scores if scores.ndim == 2 else np.column_stack([-scores, scores]), axis=1)
    is_near: NDArray[np.bool_] = best[:, -1] - best[:, -2] <= 2 * _tolerance(scores, error)
    return is_near
