"""From a model's output columns to what `predict`, `predict_proba` and `decision_function` give.

A plan keeps only the columns' names, so those say what each is. An export from this package has
`label`, and `probability_CLASS` or `score_CLASS`. Labels that are neither texts nor int64 have
their type in the name, as in `label_bool`. So have the shapes of a row and of its result, unless
they are flat, as in `output_from_3x8x8_to_2x2`.
"""

import math
import re
from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _native
from ..errors import InputError, ModelError

Method = Literal["predict", "predict_proba", "decision_function"]

_LABEL_TYPE = re.compile(r"label_(bool|u?int(?:8|16|32|64)|float(?:16|32|64))")
_SHAPES = re.compile(r"(?:output|prediction)(?:_from_(\d+(?:x\d+)*))?(?:_to_(\d+(?:x\d+)*))?")
_CLASS_COLUMN = re.compile(r"(?:output_probability|probability|score)_(.*)", re.DOTALL)


def shaped_name(name: str, row: tuple[int, ...], result: tuple[int, ...]) -> str:
    """Returns the name of an output that has these shapes for one row and for its result."""
    if len(row) > 1:
        name += f"_from_{'x'.join(map(str, row))}"
    return f"{name}_to_{'x'.join(map(str, result))}" if len(result) > 1 or result == (1,) else name


def _sides(text: str | None) -> tuple[int, ...]:
    return tuple(map(int, text.split("x"))) if text else ()


def label_name(classes: NDArray[Any]) -> str:
    """Returns the name of the output that has labels of these classes."""
    name = f"label_{classes.dtype}"
    return name if classes.dtype != np.int64 and _LABEL_TYPE.fullmatch(name) else "label"


class Outputs:
    """The meaning of a model's columns.

    Attributes:
        label_type: The labels' type, if the first column has labels.
        classes: The classes in the order of their columns, if those are named by them.
        shape: The shape of one row of `predict`'s result.
        row_shape: The shape of one row of the input, if it is known to have several axes.
    """

    def __init__(self, names: list[str], example: "_native.Answers") -> None:
        self._names = names
        kind = np.asarray(example["columns"][0]).dtype.kind if example["columns"] else "i"
        self.label_type: np.dtype[Any] | None = None
        if "label" in names[0].lower() and kind != "f":
            stated = _LABEL_TYPE.fullmatch(names[0])
            self.label_type = np.dtype(stated[1] if stated else object if kind == "U" else np.int64)

        has_labels = self.label_type is not None
        others = range(has_labels, len(names))
        self._positions = {
            "predict": [0] if has_labels else list(others),
            "predict_proba": [at for at in others if "prob" in names[at].lower()],
            "decision_function": [at for at in others if has_labels and "score" in names[at]],
        }
        self.shape: tuple[int, ...] = () if has_labels or len(names) == 1 else (len(names),)
        shapes = _SHAPES.match(names[0])
        self.row_shape = _sides(shapes[1] if shapes else None)
        if shapes and shapes[2] and math.prod(_sides(shapes[2])) == len(names):
            self.shape = _sides(shapes[2])
        self.classes = self._named_classes()

    def _named_classes(self) -> NDArray[Any] | None:
        scored = self._positions["predict_proba"] or self._positions["decision_function"]
        matches = [_CLASS_COLUMN.fullmatch(self._names[at]) for at in scored]
        texts = [match[1] for match in matches if match]
        if self.label_type is None or not scored or len(texts) < len(scored):
            return None
        if self.label_type.kind == "O":
            return np.array(texts, dtype=object)
        if all(re.fullmatch(r"-?\d+", text) for text in texts):
            return np.array([int(text) for text in texts]).astype(self.label_type)
        return None

    def has(self, method: Method) -> bool:
        if method not in self._positions:
            raise InputError(f"`method` must be one of {list(self._positions)}, and is {method!r}")
        return bool(self._positions[method])

    def require(self, method: Method) -> None:
        if not self.has(method):
            outputs = ", ".join(self._names[:4]) + (", ..." if len(self._names) > 4 else "")
            raise ModelError(f"the model has no {method}, since its outputs are {outputs}")

    def values(self, method: Method, columns: list[Any]) -> NDArray[Any]:
        """Returns a method's result from the columns of the rows that have results."""
        chosen: list[Any] = [columns[at] if columns else [] for at in self._positions[method]]
        if method == "predict" and self.label_type is not None:
            return np.asarray(chosen[0], dtype=self.label_type)
        values = np.column_stack(chosen)
        if method == "predict":
            return values.reshape(len(values), *self.shape)
        # scikit-learn gives only the second class's score.
        return values[:, 1] if method == "decision_function" and len(chosen) == 2 else values

    def headers(self, method: Method) -> list[Hashable]:
        """Returns the names of the columns of a method's result."""
        if method != "predict" and self.classes is not None:
            return list(self.classes)
        return [self._names[at] for at in self._positions[method]]
