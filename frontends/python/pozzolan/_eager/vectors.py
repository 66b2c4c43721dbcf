"""Encrypted vectors of reals on CKKS, and of integers on BGV or BFV."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._files import Source
from .._options import count
from .._programs.inputs import as_input
from ..errors import InputError, OperationError
from .common import Value


def clear_vector(values: Any, is_real: bool) -> NDArray[Any]:
    """Returns a number or a list of numbers as a flat array of one type."""
    if type(values) is float and is_real:
        return np.array([values])
    array: NDArray[Any] = np.asarray(values)
    if array.ndim > 1:
        raise InputError(f"a vector has one axis, and this has the shape {array.shape}")
    if type(values) is np.ndarray and array.dtype == (np.float64 if is_real else np.int64):
        return array
    return as_input("the vector", values, array.shape, is_real)


def range_ends(range: Any, is_real: bool) -> NDArray[Any]:
    return as_input("range", range, (2,), is_real)


class EncryptedVector(Value):
    """A vector of encrypted reals or integers, of any length, with element-wise arithmetic.

    An operator's other operand may be a vector, a number or a clear array. Each vector tracks its
    range and its noise, and an operation whose result could be wrong raises an `OperationError`.

    >>> key = pozzolan.VectorKey.integers(depth=2, range=(-1000, 1000))
    >>> x = key.encrypt([1, 2, 3, 4], range=(0, 9))
    >>> key.decrypt(x * x - 1).tolist()
    [0, 3, 8, 15]
    >>> key.decrypt(x.rotate_left(1) + [10, 20, 30, 40]).tolist()
    [12, 23, 34, 41]
    >>> key.decrypt(np.array([[1, 0, 0, 1], [0, 5, 0, 0]]) @ x).tolist()
    [5, 10]

    Reals also have functions, each within an error that you choose:

    >>> key = pozzolan.VectorKey.reals(depth=6)
    >>> logits = key.encrypt([0.0, 2.0], range=(-8, 8))
    >>> key.decrypt_private(logits.sigmoid(error=1e-3)).round(2).tolist()
    [0.5, 0.88]
    """

    __slots__ = ()

    def __init__(self, source: Source) -> None:
        self._load(_native.Vector(source), source)

    def _apply(self, name: str, operand: Any = None, size: int = 0) -> "EncryptedVector":
        live = (self._live or self._operand()).apply(name, operand, size)
        return EncryptedVector._of(self._key, None, live)  # type: ignore[arg-type]

    def _combine(self, name: str, other: Any) -> "EncryptedVector":
        if isinstance(other, EncryptedVector):
            return self._apply(name, self._beside(other))
        return self._apply(name, clear_vector(other, self._either().is_real()))

    def _function(self, name: str, *reals: float) -> "EncryptedVector":
        return self._apply(name, np.array(reals, dtype=float))

    def __len__(self) -> int:
        length: int = self._either().len()
        return length

    @property
    def dtype(self) -> np.dtype[Any]:
        """The values' type, which is float64 or int64."""
        return np.dtype(np.float64 if self._either().is_real() else np.int64)

    @property
    def level(self) -> int:
        """How many more successive products the vector allows without a bootstrap."""
        return int(self._operand().bounds()[0])

    @property
    def range(self) -> tuple[float, float] | None:
        """The least and the greatest possible value, derived from the inputs' declared ranges."""
        ends = self._operand().bounds()[1]
        return None if ends is None else tuple(ends.tolist())

    @property
    def error_bound(self) -> float:
        """The most that any value from `decrypt_private` is off by. For integers, this is 0."""
        # A vector gains a little noise as it leaves its evaluator, so this takes it out and back.
        return float(self._own_key()._evaluator().upload(self._either()).bounds()[2])

    def __add__(self, other: "EncryptedVector | ArrayLike") -> "EncryptedVector":
        return self._combine("add", other)

    def __sub__(self, other: "EncryptedVector | ArrayLike") -> "EncryptedVector":
        return self._combine("subtract", other)

    def __mul__(self, other: "EncryptedVector | ArrayLike") -> "EncryptedVector":
        return self._combine("multiply", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: ArrayLike) -> "EncryptedVector":
        return -self + other

    def __neg__(self) -> "EncryptedVector":
        return self._apply("negate")

    def __truediv__(self, other: ArrayLike) -> "EncryptedVector":
        if isinstance(other, EncryptedVector) or self.dtype != np.float64:
            raise OperationError(
                "only reals are divided, and only by clear values: for an encrypted divisor, "
                "multiply by its `reciprocal(error)`"
            )
        divisors = clear_vector(other, is_real=True)
        if not divisors.all():
            raise OperationError("a divisor is 0")
        return self._combine("multiply", 1 / divisors)

    def __rtruediv__(self, other: ArrayLike) -> NoReturn:
        raise OperationError("to divide by a vector, multiply by its `reciprocal(error)`")

    def __abs__(self) -> NoReturn:
        raise OperationError("an absolute value is approximate, so call `abs(error)`")

    def __pow__(self, exponent: int) -> "EncryptedVector":
        if count("exponent", exponent) == 0:
            return self * 0 + 1
        # Each factor is the square of the one before, so the depth is the least possible.
        factor, product = self, None
        while exponent > 1:
            if exponent % 2:
                product = factor if product is None else product * factor
            factor, exponent = factor * factor, exponent // 2
        return factor if product is None else product * factor

    def __matmul__(self, other: "EncryptedVector | ArrayLike") -> "EncryptedVector":
        if isinstance(other, EncryptedVector) or np.ndim(other) != 2:
            return self.dot(other)
        return self.__rmatmul__(np.transpose(other))

    def __rmatmul__(self, other: ArrayLike) -> "EncryptedVector":
        matrix = np.asarray(other)
        if matrix.ndim != 2:
            return self.dot(other)
        return self._apply(
            "matrix", clear_vector(matrix.ravel(), self._either().is_real()), len(matrix)
        )

    def dot(self, other: "EncryptedVector | ArrayLike") -> "EncryptedVector":
        """Returns the dot product with a vector of the same length, as a vector of one value."""
        shape = (len(other),) if isinstance(other, EncryptedVector) else np.shape(other)
        if shape != (len(self),):
            raise OperationError(
                f"a vector of {len(self)} has no dot product with the shape {shape}"
            )
        return (self * other).sum()

    def sum(self) -> "EncryptedVector":
        """Returns the sum as a vector of one value, which broadcasts to any length."""
        return self._apply("sum")

    def mean(self) -> "EncryptedVector":
        """Returns the mean of reals, as a vector of one value."""
        return self.sum() / len(self)

    def rotate_left(self, steps: int) -> "EncryptedVector":
        """Moves each value towards the start, as `numpy.roll` does with `-steps`.

        A rotation uses up a level, unless the length is a power of two of at most half the ring
        size.
        """
        return self._apply("rotate_left", None, count("steps", steps, -(2**63), 2**63) % len(self))

    def rotate_right(self, steps: int) -> "EncryptedVector":
        """Moves each value towards the end, as `numpy.roll` does."""
        return self.rotate_left(-steps)

    def refresh(self) -> "EncryptedVector":
        """Bootstraps reals, which restores their levels. Operators bootstrap when they must."""
        return self._apply("refresh")

    def assume_range(self, low: float, high: float) -> "EncryptedVector":
        """Returns the vector with a narrower range. You promise that its values lie in that range.

        Nothing checks the promise, and a false one gives wrong results.
        """
        return self._apply("assume_range", range_ends((low, high), self._either().is_real()))

    def polynomial(self, coefficients: Sequence[float]) -> "EncryptedVector":
        """Returns `c[0] + c[1] * x + c[2] * x**2 + ...` of reals, at the least depth."""
        return self._function("polynomial", *coefficients)

    def sigmoid(self, error: float) -> "EncryptedVector":
        """Returns the logistic function of reals, within `error` over the vector's whole range."""
        return self._function("sigmoid", error)

    def tanh(self, error: float) -> "EncryptedVector":
        """Returns the hyperbolic tangent of reals, within `error`."""
        return self._function("tanh", error)

    def gelu(self, error: float) -> "EncryptedVector":
        """Returns the GELU of reals, within `error`."""
        return self._function("gelu", error)

    def exp(self, error: float) -> "EncryptedVector":
        """Returns the exponential of reals, within `error`."""
        return self._function("exp", error)

    def log(self, error: float) -> "EncryptedVector":
        """Returns the natural logarithm of reals whose range is above 0, within `error`."""
        return self._function("log", error)

    def sqrt(self, error: float) -> "EncryptedVector":
        """Returns the square root of reals whose range is not below 0, within `error`."""
        return self._function("sqrt", error)

    def reciprocal(self, error: float) -> "EncryptedVector":
        """Returns the reciprocal of reals whose range excludes 0, within `error`."""
        return self._function("reciprocal", error)

    def abs(self, error: float) -> "EncryptedVector":
        """Returns the absolute value of reals, within `error`."""
        return self._function("abs", error)

    def relu(self, error: float) -> "EncryptedVector":
        """Returns the greater of each real and 0, within `error`."""
        return self._function("relu", error)

    def max(self, error: float) -> "EncryptedVector":
        """Returns the greatest of the reals as a vector of one value, within `error`."""
        return self._function("max", error)

    def min(self, error: float) -> "EncryptedVector":
        """Returns the least of the reals as a vector of one value, within `error`."""
        return self._function("min", error)

    def sign(self, gap: float, error: float) -> "EncryptedVector":
        """Returns the sign, -1 or 1, within `error`, of each real that is at least `gap` from 0."""
        return self._function("sign", gap, error)

    def greater(
        self, other: "EncryptedVector | ArrayLike", gap: float, error: float
    ) -> "EncryptedVector":
        """Returns 1 where this vector is greater than `other`, and 0 where it is less.

        The result is within `error` wherever the two reals differ by at least `gap`.
        """
        return (self - other)._function("is_positive", gap, error)

    def shrink(self) -> "EncryptedVector":
        """Returns the vector in its smallest form, which has no levels left to compute with."""
        return EncryptedVector._of(self._own_key(), self._operand().release(None), None)

    def sanitize(self, range: tuple[float, float], error: float = 2**-10) -> "EncryptedVector":
        """Returns the vector with its noise flooded, to hide how it was computed.

        Flooding needs a key with about 30 bits to spare. The result is final, so do not compute on
        it further.

        Args:
            range: The range that the key's owner is told. It must contain the vector's own range.
            error: For reals, the result's error bound, which the flooding noise fills.
        """
        flood = (range_ends(range, self._either().is_real()), error)
        return EncryptedVector._of(self._own_key(), self._operand().release(flood), None)

    def _compare(self, _: object) -> NoReturn:
        self._unknown(
            "it has no comparison operators: for reals use `greater(other, gap, error)`, and for "
            "exact comparisons encrypt integers with an IntegerKey"
        )

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _compare
    __hash__ = None

    def __bool__(self) -> bool:
        self._unknown(
            "Python cannot branch on it: decrypt it first, or choose by arithmetic, as in "
            "`flag * a + (1 - flag) * b`"
        )

    def __repr__(self) -> str:
        return f"<EncryptedVector of {len(self)} {self.dtype}>"
