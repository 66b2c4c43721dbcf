"""From an array or a frame to a model's rows: one double for each input."""

import contextlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from ..errors import InputError, RowError

_NUMERIC_KINDS = "biuf"


@dataclass(frozen=True)
class Schema:
    """What a model takes and gives.

    Attributes:
        names: The inputs' names, or none.
        texts: The positions of the inputs that are texts.
        unrouted: The positions of the inputs whose gaps the model's trees have no routes for.
        width: The number of inputs.
        columns: The name of each output.
    """

    names: list[str]
    texts: list[int]
    unrouted: list[int]
    width: int
    columns: list[str]


@dataclass(frozen=True)
class Table:
    """A model's rows. A missing value is NaN, and a text is its code.

    Attributes:
        rows: An array of rows by inputs.
        index: The index, if the rows came from pandas.
        names: The inputs' names, or none.
    """

    rows: NDArray[np.float64]
    index: Any
    names: Sequence[Hashable]

    def row_label(self, row: int) -> Hashable:
        label: Hashable = row if self.index is None else self.index[row : row + 1].tolist()[0]
        return label

    def locate(self, problem: str, row: int, column: int | None = None) -> RowError:
        """Returns a refusal that names a cell as the user knows it."""
        name = self.names[column] if self.names and column is not None else column
        return RowError(problem, self.row_label(row), name)

    @contextlib.contextmanager
    def locating(self) -> Iterator[None]:
        """Restates the native module's refusal of a cell, which has its positions."""
        try:
            yield
        except RowError as error:
            raise self.locate(*error.args) from None


def is_frame(data: object) -> bool:
    return hasattr(data, "columns")


def _columns(frame: Any) -> list[Any]:
    # pandas takes far longer to go through its index of names than to list it.
    columns = frame.columns
    return list(columns.tolist() if hasattr(columns, "tolist") else columns)


def column_names(data: Any) -> list[str]:
    """Returns the names of a frame's columns, or none unless all are texts."""
    names = _columns(data) if is_frame(data) else []
    return names if all(isinstance(name, str) for name in names) else []


def as_array(data: Any) -> NDArray[Any]:
    """Returns a list, a sparse matrix or a tensor as a dense array."""
    if hasattr(data, "toarray"):
        data = data.toarray()
    elif hasattr(data, "detach"):
        data = (data.double() if data.is_floating_point() else data).detach().cpu().numpy()
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"the rows are not a table: {error}") from None
    # NumPy would turn the numbers and the gaps of a list that has texts into texts too.
    is_mixed = array.dtype.kind == "U" and not isinstance(data, np.ndarray)
    array = np.asarray(data, dtype=object) if is_mixed else array
    if np.ma.is_masked(data):
        array = np.where(data.mask, None, array)  # type: ignore[call-overload]
    return array


def select(frame: Any, names: Sequence[str]) -> Any:
    """Returns the columns of a frame that have these names, in that order."""
    own = _columns(frame)
    if own == names:
        return frame
    known = set(own)
    if missing := [name for name in names if name not in known]:
        raise InputError(f"the table lacks the columns {_listed(missing)}: it has {_listed(own)}")
    chosen = frame[list(names)]
    if chosen.shape[1] != len(names):
        raise InputError("the table has two columns of one name, which is an input's")
    return chosen


def is_missing(cell: object) -> bool:
    """Returns whether a cell is None, NaN or pandas' NA."""
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def read(data: Any, schema: Schema, row_shape: tuple[int, ...] = ()) -> Table:
    """Returns the rows of an array or a frame. Columns that have names are matched by those."""
    if isinstance(data, list) and data and hasattr(data[0], "to_frame"):
        # Each row is a series, which has its own names.
        data = type(data[0].to_frame())(data).reset_index(drop=True)
    if isinstance(data, Mapping):
        raise InputError("give the rows as an array or a frame, such as pandas.DataFrame(data)")
    index = data.index if hasattr(data, "iloc") else None
    names: Sequence[Hashable] = schema.names
    if is_frame(data):
        own = _columns(data)
        if names and own != names and any(isinstance(name, str) for name in own):
            data = select(data, schema.names)
        elif all(type(name) is int for name in own) and own != sorted(own):
            raise InputError(
                f"the columns' numbers are out of order ({_listed(own)}), and columns with no "
                "names are taken by position: sort them, or give `.to_numpy()` if that is right"
            )
        names = names or own
        data = data.to_numpy()
    cells = _as_rows(as_array(data), schema.width, row_shape)
    if not schema.texts and cells.dtype.kind in _NUMERIC_KINDS:
        return Table(np.ascontiguousarray(cells, dtype=np.float64), index, names)

    table = Table(np.empty(cells.shape), index, names)
    for column in range(schema.width):
        if column in schema.texts:
            table.rows[:, column] = _codes(cells[:, column])
        else:
            table.rows[:, column] = _numbers(cells[:, column], table, column)
    return table


def _as_rows(cells: NDArray[Any], width: int, row_shape: tuple[int, ...]) -> NDArray[Any]:
    if cells.ndim == 0 or cells.size == 0:
        raise InputError("the table has no rows")
    own, wanted = ([side for side in row if side > 1] for row in (cells.shape[1:], row_shape))
    if len(own) > 1 and len(wanted) > 1 and own != wanted:
        raise InputError(f"the model takes rows of the shape {row_shape}, not {cells.shape[1:]}")
    if cells[0:1].size == width:
        return cells.reshape(-1, width)
    remedy = "; for a single row, give a table of one row" if cells.shape == (width,) else ""
    raise InputError(
        f"the model takes {width} values in a row, and the table's shape is {cells.shape}{remedy}"
    )


def _codes(cells: NDArray[Any]) -> NDArray[Any]:
    texts = ["" if is_missing(cell) else str(cell) for cell in cells.tolist()]
    positions = {text: position for position, text in enumerate(dict.fromkeys(texts))}
    return _native.text_codes(list(positions))[[positions[text] for text in texts]]


def _numbers(cells: NDArray[Any], table: Table, column: int) -> NDArray[Any] | list[float]:
    if cells.dtype.kind in _NUMERIC_KINDS:
        return cells
    numbers = []
    for row, cell in enumerate(cells if cells.dtype.kind in "mM" else cells.tolist()):
        try:
            is_time = isinstance(cell, np.datetime64 | np.timedelta64)
            numbers.append(np.nan if is_missing(cell) else float(str(cell) if is_time else cell))
        except (TypeError, ValueError, OverflowError):
            raise table.locate(f"{cell!r} is not a number", row, column) from None
    return numbers


def _listed(names: Sequence[Hashable]) -> str:
    most = 8
    return ", ".join(map(repr, names[:most])) + (", ..." if len(names) > most else "")
