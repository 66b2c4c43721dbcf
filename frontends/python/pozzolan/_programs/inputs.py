"""A user's arrays and frames, checked and turned into the inputs of a plan."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .categories import describe_unknown, split_name

Given = tuple[str, NDArray[Any], bytes | None]
"""An input's name, its elements, and a byte for each that is 1 if it is missing, unless none is."""


class Port(NamedTuple):
    """An input or an output of a plan. A table's column is named as in "people.age"."""

    name: str
    shape: list[int]
    is_real: bool
    # Whether it comes in blocks of rows, so that a part may have only some of them.
    is_streamed: bool = False
    # Whether it is a table's, so that a run may have fewer rows than were declared.
    is_column: bool = False
    is_nullable: bool = False

    @property
    def label(self) -> str:
        """The name without a column's categories."""
        return split_name(self.name)[0] if self.is_column else self.name

    @property
    def parameter(self) -> str:
        """The name that the user gives it under, which for a column is its table's."""
        return self.name.partition(".")[0] if self.is_column else self.name


def as_input(name: str, values: Any, shape: Sequence[int], is_real: bool) -> NDArray[Any]:
    """Returns a copy of some values as an input of this shape and type, or refuses them."""
    if np.ma.is_masked(values):
        raise InputError(f"{name!r} has masked values: fill them first")
    array = _array(name, values)
    if array.shape != tuple(shape):
        raise InputError(f"{name!r} has the shape {array.shape}, and must have {tuple(shape)}")
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name!r} must have numbers, and has {array.dtype}")
    with np.errstate(invalid="ignore"):
        converted = array.astype(np.float64 if is_real else np.int64)
    if not is_real and not (converted == array).all():
        raise InputError(
            f"{name!r} must have 64-bit integers, and has {array[converted != array][0]}"
        )
    return converted


def whole_inputs(ports: Sequence[Port], named: Mapping[str, Any]) -> list[Given]:
    """Returns the values of every port."""
    if missing := [port.parameter for port in ports if port.parameter not in named]:
        raise InputError(f"the input {missing[0]!r} is missing")
    return _checked([_given(port, named[port.parameter], port.shape) for port in ports], ports)


def some_inputs(ports: Sequence[Port], named: Mapping[str, Any]) -> list[Given]:
    """Returns the values of those ports that have any. Streamed ones may have any rows."""
    ports = [port for port in ports if port.parameter in named]
    given = []
    for port in ports:
        values, shape = named[port.parameter], port.shape
        if port.is_streamed and not port.is_column:
            shape = [*(_array(port.name, values).shape[:1] or shape[:1]), *shape[1:]]
        given.append(_given(port, values, shape))
    return _checked(given, ports)


def _array(name: str, values: Any, dtype: Any = None) -> NDArray[Any]:
    try:
        return np.asarray(values, dtype)
    except ValueError as error:
        raise InputError(f"{name!r} is not an array: {error}") from None


def _checked(given: list[Given], ports: Sequence[Port]) -> list[Given]:
    """Returns some inputs, unless their columns differ in length."""
    pairs = zip(given, ports, strict=True)
    rows = {port.label: len(values) for (_, values, _), port in pairs if port.is_streamed}
    if len(set(rows.values())) > 1:
        raise InputError(f"the columns must have one number of rows, and have {rows}")
    return given


def _given(port: Port, values: Any, shape: Sequence[int]) -> Given:
    if not port.is_column:
        return port.name, as_input(port.name, values, shape, port.is_real), None
    name, categories = split_name(port.name)
    if port.parameter != port.name:
        values = _column_of(values, port.parameter, name.partition(".")[2])
    present, missing = _split(name, values)
    if missing.any() and not port.is_nullable:
        raise InputError(
            f"{name!r} is missing at position {missing.argmax()}: "
            "fill it, or declare the column with nullable=True"
        )
    if categories:
        present = _positions(name, present, np.flatnonzero(~missing), categories)
    elif len(present) and isinstance(present[0], str):
        raise InputError(
            f"{name!r} must have numbers, and has {str(present[0])!r}: "
            "declare a column of texts with Field(categories=[...])"
        )
    filled = np.zeros(len(missing), np.float64 if port.is_real else np.int64)
    filled[~missing] = as_input(name, present, [len(present)], port.is_real)
    return port.name, filled, missing.tobytes() if missing.any() else None


def _positions(name: str, cells: Any, rows: NDArray[np.intp], categories: Sequence[str]) -> Any:
    """Returns the position of each cell's text among the categories."""
    positions = {category: position for position, category in enumerate(categories)}
    cells = cells if isinstance(cells, list) else cells.tolist()
    for row, cell in zip(rows, cells, strict=True):
        if not isinstance(cell, str) or cell not in positions:
            raise InputError(f"{name!r} at position {row}: {describe_unknown(cell, categories)}")
    return [positions[cell] for cell in cells]


def _column_of(frame: Any, table: str, column: str) -> Any:
    try:
        return frame[column]
    except (IndexError, KeyError, TypeError, ValueError):
        raise InputError(
            f"the table {table!r} has no column {column!r}: give a frame, or a dict of columns"
        ) from None


def _split(name: str, values: Any) -> tuple[Any, NDArray[np.bool_]]:
    """Returns the values that a column has, and which of its rows have none."""
    # A column with gaps would otherwise become reals, which round large integers.
    is_typed = isinstance(getattr(values, "dtype", None), np.dtype)
    array = np.atleast_1d(_array(name, values, None if is_typed else object))
    if array.ndim != 1:
        raise InputError(f"{name!r} has the shape {array.shape}, and must have one axis")
    if array.dtype == object:
        unknown = getattr(sys.modules.get("pandas"), "NA", None)
        missing = np.array([_is_missing(cell, unknown) for cell in array], bool)
    else:
        missing = np.isnan(array) if array.dtype.kind == "f" else np.zeros(len(array), bool)
    if isinstance(values, np.ma.MaskedArray):
        missing |= np.ma.getmaskarray(values)
    present = array[~missing]
    return present.tolist() if array.dtype == object else present, missing


def _is_missing(cell: Any, unknown: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or cell is unknown
