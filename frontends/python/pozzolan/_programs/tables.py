"""Encrypted tables: their declarations, their filters and groups, and SQL's aggregates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._options import count, user_line
from ..errors import InputError
from .categories import MARK, as_categories, join_name
from .columns import Column, Condition
from .inputs import as_input
from .tensor import Tensor, refusal


class Field:
    """Declares a column of an `EncryptedTable`, by its `range` or by its `categories`.

    >>> fields = {
    ...     "role": pozzolan.Field(categories=["design", "sales"]),
    ...     "pay": pozzolan.Field((0, 900), int),
    ... }
    >>> @pozzolan.program(staff=pozzolan.EncryptedTable(100, fields))
    ... def by_role(staff):
    ...     return staff.group_by("role").sum("pay")
    >>> by_role.run({"role": ["sales", "design", "sales"], "pay": [520, 610, 470]}).tolist()
    [610, 990]

    Args:
        range: The least and the greatest value. It is public, so take it from what the values
            could be, and never from what they are.
        dtype: float or int. Comparisons, `group_by`, `min`, `max` and `median_low` need integers.
        nullable: Whether values may be missing, as None, NaN, pandas's NA or a masked element.
        categories: The texts that the column may hold, in the order of its groups. They are
            public, and their list may take up to 3,800 bytes.
    """

    def __init__(
        self,
        range: tuple[Any, Any] | None = None,
        dtype: Any = float,
        nullable: bool = False,
        *,
        categories: Sequence[str] | None = None,
    ) -> None:
        self.categories = () if categories is None else as_categories(categories)
        if (range is None) == (categories is None):
            raise InputError("give a field either a `range` of numbers or a list of `categories`")
        if self.categories:
            range, dtype = (0, len(self.categories) - 1), int
        elif isinstance(range, Sequence) and any(isinstance(end, str) for end in range):
            raise InputError("`range` has texts: declare them with Field(categories=[...])")
        self.dtype = np.dtype(dtype)
        if self.dtype.kind not in "iuf":
            raise InputError(f"`dtype` must be float or int, and is {self.dtype}")
        self.range = as_input("range", range, (2,), self.dtype.kind == "f")
        self.nullable = bool(nullable)
        self._place = user_line()


class EncryptedTable:
    """Declares an input that is a table. A program has at most one. `Table` has an example.

    Pass the table's values as a pandas frame or a dict of columns, or pass one row as a dict or a
    series. Columns that the plan does not read are neither encrypted nor checked.

    Args:
        rows: The maximum number of rows, from 2 to 2**32 - 1. A run may have as few as 1.
        fields: A mapping from each column's name to its `Field`.
    """

    def __init__(self, rows: int, fields: Mapping[str, Field]) -> None:
        self.rows = count("rows", rows, 2)
        self.fields = dict(fields)
        pairs = self.fields.items()
        if not pairs or not all(
            isinstance(name, str) and isinstance(field, Field) for name, field in pairs
        ):
            raise InputError("`fields` must be a dict from each column's name to its `Field`")
        if marked := [name for name in self.fields if MARK in name]:
            raise InputError(f"a column's name cannot contain {MARK!r}, as {marked[0]!r} does")
        self._place = user_line()

    def _traced(self, table: str) -> "Table":
        raw = _native.Table(self.rows, self._place)
        columns = {}
        for name, field in self.fields.items():
            in_plan = join_name(f"{table}.{name}", field.categories)
            column = raw.column(in_plan, field.range, field.nullable, field._place)
            low, high = field.range.tolist()
            bounds = None if field.dtype.kind == "f" else (low, high)
            columns[name] = Column(column, bounds, field.categories)
        return Table(raw, columns)


class Table:
    """The rows of an `EncryptedTable` while a `program` is traced, perhaps filtered and grouped.

    `table["age"]` is a `Column`. Each aggregate takes a column or its name, and gives a `Tensor`.

    >>> fields = {
    ...     "age": pozzolan.Field((17, 90), int),
    ...     "hours": pozzolan.Field((1, 99), int, nullable=True),
    ... }
    >>> @pozzolan.program(
    ...     people=pozzolan.EncryptedTable(1000, fields),
    ...     limit=pozzolan.Encrypted((), (17, 90), int),
    ... )
    ... def older(people, limit):
    ...     chosen = people.filter(people["age"] > limit)
    ...     return chosen.count(), chosen.mean("hours")
    >>> rows, mean = older.run({"age": [39, 50, 53, 61], "hours": [40, 13, None, 45]}, 40)
    >>> int(rows), float(mean)
    (3, 29.0)

    Missing values follow SQL's rules. A filter keeps only the rows where its condition is true, and
    an aggregate skips missing values. An aggregate of no values, other than a count, is missing if
    the program returns it directly. A missing real is NaN, and a missing integer is None or masked.
    **After any further operation, including indexing, the aggregate is never missing**: a sum of no
    values is 0, and a minimum, a maximum or a median is some value in the column's range.

    The server sends a sum, a mean or a variance as totals: a count, a sum and, for a variance, a
    sum of squares. So whoever decrypts a mean also learns the count and the sum.
    """

    def __init__(self, raw: _native.Table, columns: Mapping[str, Column]) -> None:
        self._raw = raw
        self._columns = columns

    def __getitem__(self, name: str) -> Column:
        if not isinstance(name, str):
            raise refusal("a table is indexed by a column's name: choose rows with `filter`")
        if name not in self._columns:
            raise refusal(f"the table has no column {name!r}: it has {list(self._columns)}")
        return self._columns[name]

    def _column(self, column: Column | str) -> Column:
        return column if isinstance(column, Column) else self[column]

    def _aggregate(self, name: str, column: Column | str) -> Tensor:
        values = self._column(column) if name == "count" else self._column(column)._numeric()
        return Tensor(self._raw.aggregate(name, values._raw, user_line()))

    def _ranked(self, name: str, column: Column | str) -> Tensor:
        self._column(column)._integers(name)
        return self._aggregate(name, column)

    def _spread(self, name: str, column: Column | str, ddof: int) -> Tensor:
        if ddof not in (0, 1):
            raise refusal(f"`ddof` must be 0 or 1, and is {ddof!r}")
        return self._aggregate(f"sample_{name}" if ddof else name, column)

    def filter(self, condition: Condition) -> "Table":
        """Returns the rows where a condition is true."""
        return Table(self._raw.filter(Condition._of(condition)._raw, user_line()), self._columns)

    def group_by(self, *columns: Column | str) -> "Table":
        """Returns the table grouped by declared columns of categories or of integers.

        A column gives one group for each of its categories or integers, in the declared order. A
        nullable column adds a last group for the missing values. Each aggregate gains an axis for
        each column, and there may be up to 4,096 groups in all.
        """
        raw = self._raw
        for column in columns:
            raw = raw.group_by(self._column(column)._integers("group_by"), user_line())
        return Table(raw, self._columns)

    def count(self, column: Column | str | None = None) -> Tensor:
        """Returns the number of rows, or the number in which `column` is not missing."""
        if column is None:
            return Tensor(self._raw.count(user_line()))
        return self._aggregate("count", column)

    def sum(self, column: Column | str) -> Tensor:
        """Returns the sum of a column's values."""
        return self._aggregate("sum", column)

    def mean(self, column: Column | str) -> Tensor:
        """Returns the mean of a column's values."""
        return self._aggregate("mean", column)

    def var(self, column: Column | str, *, ddof: int = 0) -> Tensor:
        """Returns the variance of a column's values.

        For the sample variance, pass `ddof=1`. The default is 0, as in NumPy and unlike in pandas.
        """
        return self._spread("variance", column, ddof)

    def std(self, column: Column | str, *, ddof: int = 0) -> Tensor:
        """Returns the standard deviation, which is the square root of `var`."""
        return self._spread("std", column, ddof)

    def min(self, column: Column | str) -> Tensor:
        """Returns the least value of a declared column of integers.

        The number of integers in the column's range, times the number of groups, is at most 4,096.
        """
        return self._ranked("min", column)

    def max(self, column: Column | str) -> Tensor:
        """Returns the greatest value of a declared column, with the same limits as `min`."""
        return self._ranked("max", column)

    def median_low(self, column: Column | str) -> Tensor:
        """Returns the median of a declared column, with the same limits as `min`.

        For an even number of values, the result is the lower of the two in the middle, as with
        `statistics.median_low`.
        """
        return self._ranked("median", column)

    def __repr__(self) -> str:
        return f"<Table of {', '.join(self._columns)}>"
