"""Encrypted vectors of reals on CKKS, and of integers on BGV or BFV."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._files import PathLike, Secret, Source
from .._options import check_device, count
from .._programs.plans import as_input
from ..errors import InputError, OperationError, SecretError
from .common import Computes, EvaluationKeyFile, Value


def _clear(values: Any, is_real: bool) -> NDArray[Any]:
    """Returns a number or a list of numbers as a flat array of one type."""
    if type(values) is float and is_real:
        return np.array([values])
    array = np.asarray(values)
    if array.ndim > 1:
        raise InputError(f"a vector has one axis, and this has the shape {array.shape}")
    if array.dtype == (np.float64 if is_real else np.int64):
        return array
    return as_input("the vector", array, array.shape, is_real)


def _ends(range: Any, is_real: bool) -> NDArray[Any]:
    return as_input("range", range, (2,), is_real)


class SharingBudget(Secret):
    """How many more results of one key may be shown to others. Keep one for the key's whole life.

    `VectorKey.decrypt_shareable` has an example.
    """

    def __init__(self, decryptions: int) -> None:
        self._raw = _native.Budget(count("decryptions", decryptions, 0, 2**62))

    @property
    def left(self) -> int:
        """The decryptions that are left. If the key outlives the process, store this."""
        return self._raw.left()

    def __reduce__(self) -> NoReturn:
        raise SecretError("a SharingBudget is never pickled, since each copy would spend it anew")


class EncryptedVector(Value):
    """Any number of encrypted reals or integers, which add and multiply all at once.

    The other operand is a vector, a number or a clear array. Each vector tracks its range and its
    noise, and an operation that could be wrong raises an `OperationError`.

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
        return self._apply(name, _clear(other, self._either().is_real()))

    def _function(self, name: str, *reals: float) -> "EncryptedVector":
        return self._apply(name, np.array(reals, dtype=float))

    def __len__(self) -> int:
        length: int = self._either().len()
        return length

    @property
    def dtype(self) -> np.dtype[Any]:
        """float64 or int64."""
        return np.dtype(np.float64 if self._either().is_real() else np.int64)

    @property
    def levels(self) -> int:
        """How many more products in a row the vector can take, before a bootstrap if it has any."""
        return int(self._operand().bounds()[0])

    @property
    def range(self) -> tuple[float, float] | None:
        """The least and the greatest that a value can be, by what was declared of the inputs."""
        ends = self._operand().bounds()[1]
        return None if ends is None else tuple(ends.tolist())

    @property
    def error_bound(self) -> float:
        """How far any value can be from its exact value. It is 0 for integers."""
        return float(self._operand().bounds()[2])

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
        divisors = _clear(other, is_real=True)
        if not divisors.all():
            raise OperationError("a divisor is 0")
        return self * (1 / divisors)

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
        return self._apply("matrix", _clear(matrix.ravel(), self._either().is_real()), len(matrix))

    def dot(self, other: "EncryptedVector | ArrayLike") -> "EncryptedVector":
        """Returns the sum of the products with a vector of the same length, as a vector of one."""
        shape = (len(other),) if isinstance(other, EncryptedVector) else np.shape(other)
        if shape != (len(self),):
            raise OperationError(f"a vector of {len(self)} has no dot product with the shape {shape}")
        return (self * other).sum()

    def sum(self) -> "EncryptedVector":
        """Returns the sum as a vector of one, which pairs with a vector of any length."""
        return self._apply("sum")

    def mean(self) -> "EncryptedVector":
        """Returns the mean of reals, as a vector of one."""
        return self.sum() / len(self)

    def rotate_left(self, steps: int) -> "EncryptedVector":
        """Moves each value towards the start, as `numpy.roll` does with `-steps`.

        It takes a level, unless the length is a power of two that fits in one row of slots.
        """
        return self._apply("rotate_left", None, count("steps", steps, -(2**63), 2**63) % len(self))

    def rotate_right(self, steps: int) -> "EncryptedVector":
        """Moves each value towards the end, as `numpy.roll` does."""
        return self.rotate_left(-steps)

    def bootstrap(self) -> "EncryptedVector":
        """Returns the same reals with all their levels. Operators do this when they need to."""
        return self._apply("bootstrap")

    def assume_range(self, low: float, high: float) -> "EncryptedVector":
        """Narrows the tracked range on your word. A false one gives wrong results."""
        return self._apply("assume_range", _ends((low, high), self._either().is_real()))

    def polynomial(self, coefficients: Sequence[float]) -> "EncryptedVector":
        """Returns `c[0] + c[1] * x + c[2] * x**2 + ...` of reals, at the least depth."""
        return self._function("polynomial", *coefficients)

    def sigmoid(self, error: float) -> "EncryptedVector":
        """Returns the logistic function of reals, within an error over the vector's whole range."""
        return self._function("sigmoid", error)

    def tanh(self, error: float) -> "EncryptedVector":
        """Returns the hyperbolic tangent of reals, within an error."""
        return self._function("tanh", error)

    def gelu(self, error: float) -> "EncryptedVector":
        """Returns the GELU of reals, within an error."""
        return self._function("gelu", error)

    def exp(self, error: float) -> "EncryptedVector":
        """Returns the exponential of reals, within an error."""
        return self._function("exp", error)

    def log(self, error: float) -> "EncryptedVector":
        """Returns the natural logarithm of reals whose range is above 0, within an error."""
        return self._function("log", error)

    def sqrt(self, error: float) -> "EncryptedVector":
        """Returns the square root of reals whose range is not below 0, within an error."""
        return self._function("sqrt", error)

    def reciprocal(self, error: float) -> "EncryptedVector":
        """Returns one over reals whose range lacks 0, within an error."""
        return self._function("reciprocal", error)

    def abs(self, error: float) -> "EncryptedVector":
        """Returns the absolute value of reals, within an error."""
        return self._function("abs", error)

    def relu(self, error: float) -> "EncryptedVector":
        """Returns the greater of each real and 0, within an error."""
        return self._function("relu", error)

    def max(self, error: float) -> "EncryptedVector":
        """Returns the greatest of some reals as a vector of one, within an error."""
        return self._function("max", error)

    def min(self, error: float) -> "EncryptedVector":
        """Returns the least of some reals as a vector of one, within an error."""
        return self._function("min", error)

    def sign(self, gap: float, error: float) -> "EncryptedVector":
        """Returns -1 or 1 within an error, for each real that is at least `gap` from 0."""
        return self._function("sign", gap, error)

    def greater(
        self, other: "EncryptedVector | ArrayLike", gap: float, error: float
    ) -> "EncryptedVector":
        """Returns 1 or 0 within an error, wherever the two reals differ by at least `gap`."""
        return (self - other)._function("is_positive", gap, error)

    def shrink(self) -> "EncryptedVector":
        """Returns the vector in its smallest form, which has no levels left to compute with."""
        return EncryptedVector._of(self._own_key(), self._operand().release(None), None)

    def sanitize(self, range: tuple[float, float], error: float = 0.0) -> "EncryptedVector":
        """Returns a final result whose noise is flooded, so that it hides how it was computed.

        The key needs about 30 bits to spare for that.

        Args:
            range: The range that the key's owner is told.
            error: The error that reals then have.
        """
        flood = (_ends(range, self._either().is_real()), error)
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


class VectorEvaluationKey(EvaluationKeyFile):
    """The key that lets a process compute on the vectors of one `VectorKey`, and never decrypt.

    A vector that is loaded or unpickled computes with it for as long as you hold it.

    >>> key = pozzolan.VectorKey.integers(depth=1, range=(0, 1000))
    >>> key.evaluation_key().save("evaluation.key")
    >>> request = key.encrypt([3, 4], range=(0, 9)).to_bytes()
    >>> # The server has no secret.
    >>> evaluation_key = pozzolan.load("evaluation.key", device="cpu")
    >>> x = pozzolan.load(request)
    >>> response = x.dot(x).shrink().to_bytes()
    >>> key.decrypt(pozzolan.load(response)).tolist()
    [25]
    """

    _KINDS = ("VectorEvaluationKey",)
    _NAME = "an evaluation key for vectors"

    def _make_evaluator(self) -> _native.VectorEvaluator:
        return _native.VectorEvaluator(self._bytes, self._device)


class VectorKey(Secret, Computes):
    """The secret key of encrypted vectors. `reals` or `integers` makes one.

    `EncryptedVector` has examples. The vectors that a key encrypts compute at once, on its device,
    with an evaluation key that is made at the first operation.
    """

    def __init__(self, raw: _native.VectorKey, device: str) -> None:
        self._raw = raw
        self._fingerprint = raw.fingerprint()
        self._is_real = raw.is_real()
        self._start(device)

    @classmethod
    def reals(
        cls,
        depth: int,
        bits: int | None = None,
        *,
        bootstrapping: bool = False,
        magnitude: float = 2.0**20,
        security: int = 128,
        device: str = "auto",
    ) -> "VectorKey":
        """Makes a key for reals on CKKS, with the smallest secure parameters that will do.

        Args:
            depth: The most products in a row, or with `bootstrapping` between two bootstraps.
            bits: The right bits of a result, relative to its range if that passes 1. They are 20,
                or 17 with `bootstrapping`.
            bootstrapping: Whether any depth is allowed. The evaluation key then takes gigabytes.
            magnitude: The largest absolute value that a result may have.
            security: 128, 192 or 256 bits.
            device: Where to compute: "cpu", "gpu", "gpu:N" or "auto".
        """
        scheme, usual_bits = ("bootstrapping", 17) if bootstrapping else ("ckks", 20)
        bits = usual_bits if bits is None else count("bits", bits)
        return cls._generate(scheme, depth, bits, (0, 0), magnitude, security, device)

    @classmethod
    def integers(
        cls,
        depth: int,
        range: tuple[int, int],
        *,
        scheme: str = "bgv",
        security: int = 128,
        device: str = "auto",
    ) -> "VectorKey":
        """Makes a key for exact integers, with the smallest secure parameters that will do.

        Args:
            depth: The most products in a row.
            range: The least and the greatest that any result may be.
            scheme: "bgv", which multiplies faster, or "bfv".
            security: 128, 192 or 256 bits.
            device: Where to compute: "cpu", "gpu", "gpu:N" or "auto".
        """
        if scheme not in ("bgv", "bfv"):
            raise InputError(f'`scheme` must be "bgv" or "bfv", and is {scheme!r}')
        low, high = _ends(range, is_real=False).tolist()
        return cls._generate(scheme, depth, 0, (low, high), 1.0, security, device)

    @classmethod
    def _generate(
        cls,
        scheme: str,
        depth: int,
        bits: int,
        range: tuple[int, int],
        magnitude: float,
        security: int,
        device: str,
    ) -> "VectorKey":
        request = (count("depth", depth), bits, range, magnitude, count("security", security))
        return cls(_native.VectorKey.generate(scheme, *request), check_device(device))

    @classmethod
    def _load(cls, source: Source, device: str) -> "VectorKey":
        return cls(_native.VectorKey.load(source), device)

    def _make_evaluator(self) -> _native.VectorEvaluator:
        return self._raw.evaluator(self._device)

    def evaluation_key(self, length: int | None = None) -> VectorEvaluationKey:
        """Makes the key for a server. It is smaller if no vector is longer than some `length`."""
        length = None if length is None else count("length", length, 1, 2**40)
        return VectorEvaluationKey(self._raw.evaluation_key(length), self._device)

    def encrypt(self, values: ArrayLike, range: tuple[float, float]) -> EncryptedVector:
        """Encrypts some values, which must lie in a range.

        The range is public, so take it from what the values could be, and never from what they are.
        """
        raw = self._raw.encrypt(_clear(values, self._is_real), _ends(range, self._is_real))
        return EncryptedVector._of(self, raw, None)

    def decrypt(self, vector: EncryptedVector) -> NDArray[np.int64]:
        """Decrypts integers. Reals need `decrypt_private` or `decrypt_shareable`."""
        if self._is_real:
            raise SecretError(
                "a real beside its ciphertext gives the secret key away: use `decrypt_private` if "
                "the results stay with you, and `decrypt_shareable` if anyone else will see them"
            )
        return self._decrypt(vector, None)

    def decrypt_private(self, vector: EncryptedVector) -> NDArray[Any]:
        """Decrypts reals for the key's owner alone. With its ciphertext, a result reveals the key."""
        return self._decrypt(vector, None)

    def decrypt_shareable(self, vector: EncryptedVector, budget: SharingBudget) -> NDArray[Any]:
        """Decrypts reals that anyone may see, by drowning their noise. That costs about 30 bits.

        >>> key = pozzolan.VectorKey.reals(depth=0, bits=42)
        >>> budget = pozzolan.SharingBudget(100)
        >>> total = key.encrypt([0.25], range=(0, 1)) + 0.5
        >>> key.decrypt_shareable(total, budget).round(2).tolist(), budget.left
        ([0.75], 99)
        """
        return self._decrypt(vector, budget._raw)

    def _decrypt(self, vector: EncryptedVector, budget: _native.Budget | None) -> NDArray[Any]:
        if not isinstance(vector, EncryptedVector):
            raise InputError(f"a VectorKey decrypts an EncryptedVector, and this is {type(vector)}")
        return self._raw.decrypt(vector._either(), budget)

    def save(self, path: PathLike) -> None:
        """Writes the key to a file that only its owner can read. It never replaces another."""
        self._raw.save(path)
