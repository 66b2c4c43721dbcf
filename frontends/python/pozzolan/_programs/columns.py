"""The columns of an encrypted table, and the conditions on them, in SQL's logic of three values."""

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np

from .. import _native
from .._options import user_line
from ..errors import EncryptedValueError
from .bounds import Bounds
from .categories import describe_unknown
from .integers import members
from .tensor import Tensor, refusal


class _ForEachRow:
    """Something that has a value for each row, which neither Python nor NumPy may look into."""

    # With this, an array or a tensor on the left leaves an operator to the right side.
    __array_ufunc__ = None

    def __bool__(self) -> NoReturn:
        self._unknown("Python cannot branch on it: use &, | and ~, or `between` for a < x < b")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        self._unknown("it is no array: use its own methods, and its table's aggregates")

    def __array_function__(self, *_: Any) -> NoReturn:
        self.__array__()

    def _unknown(self, remedy: str) -> NoReturn:
        file, line = user_line()
        kind = type(self).__name__.lower()
        raise EncryptedValueError(f"{file}:{line}: this {kind} is encrypted, so {remedy}")


class Condition(_ForEachRow):
    """Whether each row passes a test: true, false, or unknown where a value is missing.

    Combine conditions with `&`, `|` and `~`, which behave as SQL's AND, OR and NOT.

    >>> ages = pozzolan.EncryptedTable(10, {"age": pozzolan.Field((0, 120), int, nullable=True)})
    >>> @pozzolan.program(people=ages)
    ... def either(people):
    ...     is_old = people["age"] > 65
    ...     return people.filter(is_old | ~is_old).count()
    >>> int(either.simulate({"age": [70, None, 30]}))  # a missing age is neither
    2
    """

    def __init__(self, raw: _native.Condition) -> None:
        self._raw = raw

    @staticmethod
    def _of(condition: Any) -> "Condition":
        if isinstance(condition, Condition):
            return condition
        raise refusal(
            f"a condition is needed, and not {type(condition).__name__}: "
            "write each comparison in brackets, as in (x > 0) & (flag == 1)"
        )

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(self._raw.both(self._of(other)._raw, user_line()))

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(self._raw.either(self._of(other)._raw, user_line()))

    def __invert__(self) -> "Condition":
        return Condition(self._raw.opposite())

    def __eq__(self, other: object) -> NoReturn:
        raise refusal("conditions are not compared: combine them with &, | and ~")

    def select(self, yes: Any, no: Any) -> "Column":
        """Returns `yes` where the condition is true and `no` elsewhere, as CASE WHEN does."""
        yes, no = _alike(yes, no)
        return Column(self._raw.select(yes, no, user_line()))

    def __repr__(self) -> str:
        return "<Condition>"


class Column(_ForEachRow):
    """A value for each row of a `Table`, which may be missing.

    The operators `+ - * /` combine a column with another column, a number or a scalar input. A
    column of integers also has `//` and `%`, by a number or a scalar input. A result is missing
    wherever an operand is missing.

    Comparing a declared column of integers gives a `Condition`. A column that is computed from
    several others cannot be compared, so store such values as a column of their own.

    A column of categories has `==`, `!=` and `isin`, but no arithmetic. Compare it with texts, or
    with an input that holds positions in its list of categories.

    >>> fields = {
    ...     "price": pozzolan.Field((0, 5000), int),
    ...     "discount": pozzolan.Field((0, 10), int, nullable=True),
    ... }
    >>> @pozzolan.program(sales=pozzolan.EncryptedTable(100, fields))
    ... def takings(sales):
    ...     cents = sales["price"] * (100 - sales["discount"].fillna(0))
    ...     return sales.filter(sales["price"] < 1000).sum(cents)
    >>> int(takings.simulate({"price": [200, 4000, 30], "discount": [5, 10, None]}))
    22000
    """

    def __init__(
        self, raw: _native.Column, bounds: Bounds | None = None, categories: tuple[str, ...] = ()
    ) -> None:
        self._raw = raw
        self._categories = categories
        self._values = Tensor(raw.values())
        self._values._bounds = bounds

    @staticmethod
    def _of(values: Any) -> "Column":
        if isinstance(values, Column):
            return values._numeric()
        return Column(_native.Column(_one(values)._raw))

    def _numeric(self) -> "Column":
        if self._categories:
            raise refusal("categories take only ==, !=, `isin`, `isna`, `count` and `group_by`")
        return self

    def _position(self, category: Any) -> Any:
        """Returns what stands for a value in this column."""
        if not self._categories or category is None or isinstance(category, Tensor | Column):
            return category
        if not isinstance(category, str) or category not in self._categories:
            raise refusal(describe_unknown(category, self._categories))
        return self._categories.index(category)

    def _real(self) -> "Column":
        return self.map(lambda values: values.astype(float))

    def _combine(self, name: str, left: Any, right: Any) -> "Column":
        left, right = _alike(left, right, are_real=name == "divide")
        return Column(left.combine(name, right, user_line()))

    def _compare(self, name: str, *others: Any) -> Condition:
        if name not in ("eq", "ne"):
            self._numeric()
        columns = [self._of(self._position(other))._integers("a comparison") for other in others]
        return Condition(self._integers("a comparison").compare(name, columns, user_line()))

    def _integers(self, operation: str) -> _native.Column:
        if self._values._raw.is_real():
            raise refusal(f"{operation} in a table takes only integers: count in a smaller unit")
        return self._raw

    @property
    def dtype(self) -> np.dtype[Any]:
        """The values' type, which is float64 or int64."""
        return self._values.dtype

    def map(self, function: Callable[[Tensor], Any]) -> "Column":
        """Applies an element-wise function, such as `numpy.log`. Missing values stay missing."""
        result = function(self._numeric()._values.copy())
        if not isinstance(result, Tensor) or result.shape != self._values.shape:
            raise refusal("`map` takes a function that gives one value for each row")
        return Column(self._raw.with_values(result._raw), result._bounds)

    def fillna(self, otherwise: Any) -> "Column":
        """Returns the column with `otherwise` in place of each missing value, as COALESCE does."""
        return self._combine("coalesce", self, otherwise)

    def isna(self) -> Condition:
        """Returns the condition that the value is missing, which is never unknown."""
        return Condition(self._raw.is_null(user_line()))

    def notna(self) -> Condition:
        """Returns the condition that the value is not missing, which is never unknown."""
        return ~self.isna()

    def between(self, low: Any, high: Any) -> Condition:
        """Returns the condition that the value is from `low` to `high`, inclusive."""
        return self._compare("between", low, high)

    def isin(self, values: Any) -> Condition:
        """Returns the condition that the value is among `values`, which may be an input."""
        if self._categories and not isinstance(values, Tensor):
            listed = isinstance(values, Iterable) and not isinstance(values, str)
            values = [self._position(value) for value in (values if listed else [values])]
        chosen = members(sorted(values) if isinstance(values, set | frozenset) else values)
        if chosen is None:
            raise refusal("isin needs at least one integer or category")
        return Condition(self._integers("isin").is_in(chosen._raw, user_line()))

    def __eq__(self, other: object) -> Condition:  # type: ignore[override]
        return self._compare("eq", other)

    def __ne__(self, other: object) -> Condition:  # type: ignore[override]
        return self._compare("ne", other)

    def __lt__(self, other: Any) -> Condition:
        return self._compare("lt", other)

    def __le__(self, other: Any) -> Condition:
        return self._compare("le", other)

    def __gt__(self, other: Any) -> Condition:
        return self._compare("gt", other)

    def __ge__(self, other: Any) -> Condition:
        return self._compare("ge", other)

    def __add__(self, other: Any) -> "Column":
        return self._combine("add", self, other)

    def __sub__(self, other: Any) -> "Column":
        return self._combine("subtract", self, other)

    def __rsub__(self, other: Any) -> "Column":
        return self._combine("subtract", other, self)

    def __mul__(self, other: Any) -> "Column":
        return self._combine("multiply", self, other)

    def __truediv__(self, other: Any) -> "Column":
        return self._combine("divide", self, other)

    def __rtruediv__(self, other: Any) -> "Column":
        return self._combine("divide", other, self)

    def __floordiv__(self, other: Any) -> "Column":
        return self.map(lambda values: values // _one(other))

    def __mod__(self, other: Any) -> "Column":
        return self.map(lambda values: values % _one(other))

    def __neg__(self) -> "Column":
        return self._combine("subtract", 0, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"<Column of {'categories' if self._categories else self.dtype}>"


def _one(value: Any) -> Tensor:
    """Returns one number, to stand for every row."""
    if value is None:
        raise refusal("None is no value: test for a missing one with `isna`")
    if isinstance(value, str):
        raise refusal(f"{value!r} is a text: declare its column with Field(categories=[...])")
    if isinstance(value, _ForEachRow) or (tensor := Tensor._of(value)).ndim > 0:
        raise refusal("one number is needed here, or an input with no axes")
    return tensor


def _alike(left: Any, right: Any, are_real: bool = False) -> list[_native.Column]:
    """Returns two columns in one type. Integers beside reals become reals."""
    columns = [Column._of(left), Column._of(right)]
    if are_real or any(column._values._raw.is_real() for column in columns):
        columns = [column._real() for column in columns]
    return [column._raw for column in columns]
