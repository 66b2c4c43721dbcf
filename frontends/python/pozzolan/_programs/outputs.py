"""A plan's outputs, turned into what NumPy would have given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A plan has only reals and integers, so the end of an output's name says what else it becomes.
BOOLEANS, INTEGERS, REALS, HALVES = ":bool", ":int", ":real", ":half"
SUFFIXES = (BOOLEANS, INTEGERS, REALS, HALVES)

Output = tuple[NDArray[Any], list[int]]
"""An output's elements, and the positions of those that are missing."""


def own_name(output: str) -> str:
    """Returns the name that the user gave an output."""
    return output.rpartition(":")[0] if output.endswith(SUFFIXES) else output


def as_result(name: str, shape: Sequence[int], output: Output) -> Any:
    """Returns an array or a scalar. A missing real is NaN, and an integer is masked or None."""
    values, missing = output
    if name.endswith(BOOLEANS):
        values = values > 0.5
    elif name.endswith(INTEGERS):
        values = np.rint(values).astype(np.int64)
    elif name.endswith((REALS, HALVES)):
        values = values / (2 if name.endswith(HALVES) else 1)
    if missing and values.dtype.kind == "f":
        values[missing] = np.nan
    elif missing and not shape:
        return None
    elif missing:
        mask = np.zeros(len(values), bool)
        mask[missing] = True
        values = np.ma.MaskedArray(values, mask)
    return values.reshape(shape)[()]
