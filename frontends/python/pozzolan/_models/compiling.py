"""`pozzolan.compile`."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _native
from .._export import export
from .._options import check_device, count, size, warn
from ..errors import CostWarning, InputError
from .plans import Model
from .tables import Schema, Table, as_array, column_names, is_frame, read

_USUAL_ERROR = 1e-4
_LARGE_BYTES = 10**9


def compile(
    model: Any,
    sample: Any = None,
    *,
    error: float | None = None,
    rows: int | None = None,
    ranges: Any = None,
    grid: Any = None,
    ignore: str | Sequence[str] = (),
    label_only: bool = False,
    proved: bool = False,
    trust_calibration: bool = False,
    measured: bool = False,
    trust_order: bool = False,
    public_model: bool = False,
    replies: int | None = None,
    memory: int | str | None = None,
    device: str = "auto",
) -> Model:
    """Compiles a trained model to run on encrypted rows.

    The keyword arguments are the options of the `pozzolan compile` command. The model is exported
    to ONNX by its own library's converter. The export is run on the sample, and is refused if its
    results differ from the model's. A plan that needs at least a gigabyte of keys or of memory
    gives a `CostWarning`, unless the model is made of trees.

    >>> model = pozzolan.compile(classifier, X_train, error=1e-3)
    >>> difference = model.predict_proba(X_test) - classifier.predict_proba(X_test)
    >>> bool(abs(difference).to_numpy().max() <= 1e-3)
    True

    Args:
        model: A fitted estimator or pipeline of scikit-learn, XGBoost or LightGBM, a
            `torch.nn.Module`, a `TrainedModel`, or ONNX as a path, bytes or a `ModelProto`.
        sample: Typical rows, such as the training set, in the form that the model takes. They give
            the inputs' names and ranges. Only an ONNX model may go without a sample, and only if it
            is made of trees or you give `ranges`.
        error: The most that any output may be off by. The default is 1e-4, or 0.05 with
            `label_only`, where it bounds the scores. A larger error makes a network much faster.
        rows: The number of rows in a batch. The default is as many as the sample has, or more if
            they cost no more, up to 4,096. A partly filled batch takes as long as a full one, so
            give the size of a usual query.
        ranges: The least and the greatest value of each input, in place of the sample's: a table
            of two rows, one pair for all inputs, or a mapping from each name to a pair.
        grid: For trees, a declaration that each input is an integer within a range. It takes the
            same forms as `ranges`.
        ignore: The names of the sample's columns that are not inputs of the model.
        label_only: Whether the server picks the label, so that the client sees no score.
        proved: Whether to use the proved contract, however slow: prove the model's inner ranges and
            the error, so that no row fails a range check.
        trust_calibration: Whether to use the checked contract: take the model's inner ranges from
            the sample, check them under encryption, and prove the error.
        measured: Whether to use the measured contract, which deep networks need. It is like
            `trust_calibration`, but measures the error on the sample in place of proving it.
        trust_order: Whether to match the sample's columns to an ONNX model's inputs by position,
            even if the model's scaler suggests that the order is wrong.
        public_model: Whether the client may know the weights, so that the server need not hide them
            by noise flooding.
        replies: Requires a proof that one key can safely decrypt this many full batches.
        memory: The memory of the server to plan for, such as "4GB".
        device: Where to evaluate: "cpu", "gpu", "gpu:N" or "auto".
    """
    if error is not None and not 1e-15 <= error <= 1e15:
        raise InputError(f"`error` must be from 1e-15 to 1e15, and is {error!r}")
    if proved and (measured or trust_calibration):
        raise InputError("`proved` cannot be given with `measured` or `trust_calibration`")
    options: dict[str, Any] = {
        "error": error,
        "rows": None if rows is None else count("rows", rows, 1, 2**24),
        "replies": None if replies is None else count("replies", replies, 1, 2**30),
        "memory": None if memory is None else size("memory", memory),
        "label_only": label_only,
        "proved": proved,
        "trust_calibration": trust_calibration,
        "measured": measured,
        "public_model": public_model,
        "device": check_device(device),
    }
    sample = _without(sample, [ignore] if isinstance(ignore, str) else ignore)

    exported = None
    if (source := _onnx_source(model)) is not None:
        onnx = _native.Onnx(source)
        schema = Schema(**onnx.schema())
        is_in_order = not (schema.names and column_names(sample))
        schema = replace(schema, names=schema.names or column_names(sample))
        table = None if sample is None else read(sample, schema)
        if table is not None and is_in_order and not trust_order:
            _check_order(onnx, table)
    else:
        exported = export(model, sample, error or _USUAL_ERROR)
        onnx, schema, table = exported.onnx, exported.schema, exported.table

    if onnx.needs_ranges() and grid is not None:
        raise InputError("`grid` is for trees, and this model is not: give `ranges`")
    if onnx.needs_ranges() and table is None and ranges is None:
        raise InputError("this model needs a range for each input: give a sample, or `ranges`")
    table = table or Table(np.empty((0, schema.width)), None, schema.names)
    options |= {
        "names": schema.names,
        "ranges": _ranges("ranges", ranges, schema) if onnx.needs_ranges() else None,
        "grid": _grid(grid, schema),
    }
    with table.locating():
        compiled = Model(onnx.compile(table.rows, options), device)
    if exported is not None and not label_only:
        compiled._terms.outputs = exported.outputs
    elif exported is not None and exported.outputs.label_type is not None:
        compiled._terms.outputs.label_type = exported.outputs.label_type
    if sample is not None and not is_frame(sample):
        compiled._terms.outputs.row_shape = tuple(np.shape(sample)[1:])
    # The memory of trees hardly depends on these options, so a warning would have no remedy.
    if onnx.needs_ranges():
        _warn_if_large(compiled, is_measured=measured)
    return compiled


def _warn_if_large(model: Model, *, is_measured: bool) -> None:
    cost = model.explain()
    if max(cost.evaluation_key_bytes, cost.peak_memory) < _LARGE_BYTES:
        return
    remedies = "fewer `rows`, or a larger `error`"
    if cost.bootstraps and not is_measured:
        remedies += ", or measured=True"
    warn(
        f"this plan takes {cost.evaluation_key_bytes / 1e6:,.0f} MB of keys, and each batch takes "
        f"{cost.peak_memory / 1e6:,.0f} MB of memory and about {math.ceil(cost.seconds)} s of one "
        f"core, even if it is not full; to take less, try {remedies}",
        CostWarning,
    )


def _onnx_source(model: Any) -> Any:
    """Returns the path or the bytes of a model that is ONNX already."""
    if isinstance(model, str | os.PathLike | bytes | bytearray):
        return model
    if hasattr(model, "SerializeToString"):
        return model.SerializeToString()
    return getattr(model, "onnx_bytes", None)


def _without(sample: Any, ignored: Sequence[str]) -> Any:
    if not ignored:
        return sample
    names = column_names(sample)
    if unknown := [name for name in ignored if name not in names]:
        raise InputError(f"`ignore` names {unknown}, and the sample has no such column")
    return sample[[name for name in names if name not in ignored]]


def _check_order(onnx: _native.Onnx, table: Table) -> None:
    if (position := onnx.misplaced_input(table.rows)) is not None:
        column = repr(table.names[position]) if table.names else position
        raise InputError(
            "the sample's columns cannot be in the order that the model was trained on: its scaler "
            f"expects other values than column {column} has, and the columns would fit other "
            "inputs; put them in the model's order, or pass trust_order=True if they are right"
        )


def _ranges(keyword: str, given: Any, schema: Schema) -> list[tuple[float, float]] | None:
    if given is None:
        return None
    numeric = [at for at in range(schema.width) if at not in schema.texts]
    ends = np.zeros((2, schema.width))
    try:
        if isinstance(given, Mapping) or (is_frame(given) and schema.names):
            pairs = [np.asarray(given[schema.names[at]], dtype=float) for at in numeric]
            ends[:, numeric] = np.transpose(pairs)
        else:
            cells = as_array(given)
            lows, highs = cells.reshape(len(cells), -1)
            ends[:, numeric] = np.broadcast_to([lows, highs], ends.shape)[:, numeric]
    except (IndexError, KeyError, TypeError, ValueError):
        raise InputError(
            f"`{keyword}` must have the least and the greatest value of all {schema.width} inputs: "
            "give a table of two rows, one pair, or a mapping from each input's name to a pair"
        ) from None
    if not (ends[0] <= ends[1]).all():
        raise InputError(f"`{keyword}` has a missing value, or a greater value before a lesser")
    return [(low, high) for low, high in ends.T.tolist()]


def _grid(given: Any, schema: Schema) -> list[tuple[int, int]] | None:
    ranges = _ranges("grid", given, schema)
    if ranges and not all(end.is_integer() and abs(end) < 2**53 for pair in ranges for end in pair):
        raise InputError("the ends of `grid` must be integers of under 16 digits")
    return None if ranges is None else [(int(low), int(high)) for low, high in ranges]
