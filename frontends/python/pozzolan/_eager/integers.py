"""Encrypted integers and Booleans on TFHE, which compare exactly."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _native
from .._files import PathLike, Secret, Source, replaceable
from .._options import check_device, count
from ..errors import InputError, OperationError
from .common import Computes, EvaluationKeyFile, Value


def _whole(values: Any) -> list[int]:
    """Returns a number or a list of numbers as Python's integers."""
    if type(values) is int:
        return [values]
    if np.ma.is_masked(values):
        raise InputError("some values are masked: fill them first")
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    cells = np.ravel(array).tolist()
    if array.ndim > 1 or not all(isinstance(cell, int | np.integer | np.bool_) for cell in cells):
        raise InputError("the values must be an integer or a Boolean, or a list of them")
    return [int(cell) for cell in cells]


def _common_type(*operands: Any) -> str:
    """Returns the type that NumPy gives to a result. Python's own integers take the other's."""
    types = [np.dtype(operand.dtype) for operand in operands if hasattr(operand, "dtype")]
    clear = [operand for operand in operands if not hasattr(operand, "dtype")]
    common = np.result_type(*types) if types else np.dtype(bool)
    if common.kind == "b" and any(np.asarray(operand).dtype.kind != "b" for operand in clear):
        common = np.dtype(np.int64)
    if common.kind not in "biu":
        raise OperationError(f"no type of integer holds {' and '.join(map(str, types))}")
    return common.name


class EncryptedIntegers(Value):
    """A column of encrypted integers or Booleans, with NumPy's types and operators.

    An operator's other operand may be a column, a number or a clear array. A column of one value
    broadcasts to any length. Results wrap on overflow, as NumPy's do. A Python integer or list
    takes the column's type.

    >>> key = pozzolan.IntegerKey()
    >>> ages = key.encrypt([34, 71, 18], dtype="uint8")
    >>> is_senior = ages + 3 > 65
    >>> key.decrypt(is_senior).tolist(), key.decrypt(is_senior.sum()).tolist()
    ([False, True, False], [1])
    >>> key.decrypt(is_senior.select(ages - 65, 0)).tolist()
    [0, 6, 0]
    >>> if ages[0] > 18: print("adult")
    Traceback (most recent call last):
    pozzolan.errors.EncryptedValueError: this value is encrypted, so Python cannot branch on it: ...
    """

    __slots__ = ()

    def __init__(self, source: Source) -> None:
        self._load(_native.Integers(source), source)

    def _new(self, live: _native.Integers) -> "EncryptedIntegers":
        return EncryptedIntegers._of(self._own_key(), None, live)

    def _typed(self, operand: Any, dtype: str) -> _native.Integers:
        """Returns an operand on this column's evaluator, with a type."""
        if not isinstance(operand, EncryptedIntegers):
            return self._own_key()._evaluator().constant(_whole(operand), dtype)  # type: ignore[no-any-return]
        live: _native.Integers = self._beside(operand)
        return live if live.dtype == dtype else live.cast(dtype)

    def _unary(self, name: str, size: int = 0) -> "EncryptedIntegers":
        return self._new(_native.Integers.apply(name, [self._operand()], size))

    def _binary(self, name: str, left: Any, right: Any) -> "EncryptedIntegers":
        dtype = self._either().dtype
        other = right if left is self else left
        is_alike = type(other) is int and dtype != "bool"
        is_alike = is_alike or (type(other) is EncryptedIntegers and other._either().dtype == dtype)
        dtype = dtype if is_alike else _common_type(left, right)
        operands = [self._typed(left, dtype), self._typed(right, dtype)]
        return self._new(_native.Integers.apply(name, operands, 0))

    def __len__(self) -> int:
        return int(self._either().len)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The values' type, which is bool or an integer type of 8 to 64 bits."""
        return np.dtype(str(self._either().dtype))

    def astype(self, dtype: DTypeLike) -> "EncryptedIntegers":
        """Returns the values converted to another type. Values that do not fit wrap around."""
        name = np.dtype(dtype).name
        return (
            self != 0 if name == "bool" != self.dtype.name else self._new(self._typed(self, name))
        )

    def __getitem__(self, row: int) -> "EncryptedIntegers":
        return self._unary("row", range(len(self))[count("row", row, -(2**40), 2**40)])

    def __iter__(self) -> Iterator["EncryptedIntegers"]:
        return (self[row] for row in range(len(self)))

    def __add__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("add", self, other)

    def __sub__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("subtract", self, other)

    def __rsub__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("subtract", other, self)

    def __mul__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("multiply", self, other)

    def __and__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("and", self, other)

    def __or__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("or", self, other)

    def __xor__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("xor", self, other)

    __radd__ = __add__
    __rmul__ = __mul__
    __rand__ = __and__
    __ror__ = __or__
    __rxor__ = __xor__

    def _divide(self, name: str, dividend: Any, divisor: Any) -> "EncryptedIntegers":
        """Returns a quotient or a remainder. An encrypted divisor of 0 gives 0, as in NumPy."""
        if not isinstance(divisor, EncryptedIntegers) and 0 in _whole(divisor):
            raise OperationError("a divisor is 0")
        result = self._rounded_down(name, dividend, divisor)
        is_hidden = isinstance(divisor, EncryptedIntegers)
        return (divisor == 0).select(0, result) if is_hidden else result

    def _rounded_down(self, name: str, dividend: Any, divisor: Any) -> "EncryptedIntegers":
        """Returns Python's quotient or remainder, from those that round towards zero."""
        result = self._binary(name, dividend, divisor)
        if result.dtype.kind == "u":
            return result
        remainder = result if name == "remainder" else dividend - result * divisor
        is_negative = divisor < 0 if isinstance(divisor, EncryptedIntegers) else np.less(divisor, 0)
        is_rounded_up = (remainder != 0) & ((remainder < 0) ^ is_negative)
        return is_rounded_up.select(result + (divisor if name == "remainder" else -1), result)

    def __floordiv__(self, other: Any) -> "EncryptedIntegers":
        return self._divide("quotient", self, other)

    def __rfloordiv__(self, other: Any) -> "EncryptedIntegers":
        return self._divide("quotient", other, self)

    def __mod__(self, other: Any) -> "EncryptedIntegers":
        return self._divide("remainder", self, other)

    def __rmod__(self, other: Any) -> "EncryptedIntegers":
        return self._divide("remainder", other, self)

    def __lshift__(self, bits: int) -> "EncryptedIntegers":
        return self._unary("shift_left", count("shift", bits, 0, 8 * self.dtype.itemsize - 1))

    def __rshift__(self, bits: int) -> "EncryptedIntegers":
        return self._unary("shift_right", count("shift", bits, 0, 8 * self.dtype.itemsize - 1))

    def __neg__(self) -> "EncryptedIntegers":
        return self._unary("negate")

    def __abs__(self) -> "EncryptedIntegers":
        return self._unary("abs")

    def __invert__(self) -> "EncryptedIntegers":
        return self._unary("not")

    def __eq__(self, other: object) -> "EncryptedIntegers":  # type: ignore[override]
        return self._binary("equal", self, other)

    def __ne__(self, other: object) -> "EncryptedIntegers":  # type: ignore[override]
        return self._binary("not_equal", self, other)

    def __gt__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("greater", self, other)

    def __ge__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("greater_equal", self, other)

    def __lt__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("greater", other, self)

    def __le__(self, other: Any) -> "EncryptedIntegers":
        return self._binary("greater_equal", other, self)

    def maximum(self, other: Any) -> "EncryptedIntegers":
        """Returns the element-wise maximum of this column and `other`."""
        return self._binary("max", self, other)

    def minimum(self, other: Any) -> "EncryptedIntegers":
        """Returns the element-wise minimum of this column and `other`."""
        return self._binary("min", self, other)

    def select(self, yes: Any, no: Any) -> "EncryptedIntegers":
        """Returns `yes` where this column is true and `no` elsewhere, as `numpy.where` does."""
        dtype = _common_type(yes, no)
        operands = [self._typed(yes, dtype), self._typed(no, dtype), self.astype(bool)._operand()]
        return self._new(_native.Integers.apply("select", operands, 0))

    def sum(self) -> "EncryptedIntegers":
        """Returns the sum as a column of one value, whose type has 64 bits as in NumPy."""
        if self.dtype.kind == "b":
            return self._unary("count").astype(np.int64)
        # The additions take the narrowest type that holds the sum.
        needed = 8 * self.dtype.itemsize + (len(self) - 1).bit_length()
        size = next((size for size in (1, 2, 4) if needed <= 8 * size), 8)
        return self.astype(f"{self.dtype.kind}{size}")._unary("sum").astype(f"{self.dtype.kind}8")

    def any(self) -> "EncryptedIntegers":
        """Returns whether any value is true, as a column of one value."""
        return self.astype(bool)._unary("any")

    def all(self) -> "EncryptedIntegers":
        """Returns whether every value is true, as a column of one value."""
        return self.astype(bool)._unary("all")

    def shrink(self) -> "EncryptedIntegers":
        """Returns the column in a small form, which can only be decrypted."""
        return EncryptedIntegers._of(self._own_key(), self._operand().shrink(), None)

    def __bool__(self) -> bool:
        self._unknown(
            "Python cannot branch on it: use `condition.select(a, b)`, `maximum` or `minimum`, "
            "and & and | in place of `and` and `or`, or decrypt it first"
        )

    def __repr__(self) -> str:
        return f"<EncryptedIntegers of {len(self)} {self.dtype}>"


class IntegerEvaluationKey(EvaluationKeyFile):
    """The key that lets a process compute on the columns of one `IntegerKey`. It cannot decrypt.

    Use it in the same way as a `VectorEvaluationKey`, which has an example.
    """

    _KINDS = ("EvaluationKey",)
    _NAME = "an evaluation key for integers"

    def _make_evaluator(self) -> _native.IntegerEvaluator:
        return _native.IntegerEvaluator(self._bytes, self._device)


class IntegerKey(Secret, Computes):
    """The secret key of encrypted integers. `EncryptedIntegers` has an example.

    Args:
        device: Where its columns compute: "cpu", "gpu", "gpu:N" or "auto".
    """

    def __init__(self, *, device: str = "auto") -> None:
        self._take(_native.IntegerKey(None), check_device(device))

    def _take(self, raw: _native.IntegerKey, device: str) -> None:
        self._raw = raw
        self._fingerprint = raw.fingerprint()
        self._start(device)

    @classmethod
    def _load(cls, source: Source, device: str) -> "IntegerKey":
        key = cls.__new__(cls)
        key._take(_native.IntegerKey(source), device)
        return key

    def _make_evaluator(self) -> _native.IntegerEvaluator:
        return self._raw.evaluator(self._device)

    def evaluation_key(self) -> IntegerEvaluationKey:
        """Makes the evaluation key, which goes to the server."""
        return IntegerEvaluationKey(self._raw.evaluation_key(), self._device)

    def encrypt(self, values: ArrayLike, dtype: DTypeLike | None = None) -> EncryptedIntegers:
        """Encrypts integers or Booleans. The type is public, and narrower types are much faster.

        Args:
            values: One value, or a list or an array of them.
            dtype: Their type, which is by default the array's own.
        """
        name = (np.asarray(values).dtype if dtype is None else np.dtype(dtype)).name
        return EncryptedIntegers._of(self, self._raw.encrypt(_whole(values), name), None)

    def decrypt(self, column: EncryptedIntegers) -> NDArray[Any]:
        """Returns a column's values, which are exact and may be shown to anyone."""
        if not isinstance(column, EncryptedIntegers):
            raise InputError(
                f"an IntegerKey decrypts EncryptedIntegers, and this is {type(column)}"
            )
        return np.array(self._raw.decrypt(column._either()), dtype=column.dtype)

    def save(self, path: PathLike) -> None:
        """Writes the key to a new file that only its owner can read."""
        self._raw.save(replaceable(path, "ClientKey"))
