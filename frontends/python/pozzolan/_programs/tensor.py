"""The arrays that a program is traced on, and the few operations that all others are made of."""

import contextvars
import inspect
import math
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from .. import _native
from .._options import user_line
from ..errors import EncryptedValueError, PlanError
from .bounds import Bounds, bounds_of
from .outputs import BOOLEANS, INTEGERS

GAP: contextvars.ContextVar[float | None] = contextvars.ContextVar("gap", default=None)
"""The gap of the comparisons of reals in the program that is being traced."""


def refusal(message: str) -> PlanError:
    """Returns the refusal of what the user's present line does."""
    file, line = user_line()
    return PlanError(f"{file}:{line}: {message}")


def numbers(values: Any) -> NDArray[Any]:
    """Returns known values as an array of float64, int64 or bool."""
    if np.ma.is_masked(values):
        raise refusal("a program has no masked values: fill them first")
    array = np.asarray(values)
    if array.dtype.kind == "b":
        return array
    if array.dtype.kind in "iu" and (array.dtype != np.uint64 or (array < 2**63).all()):
        return array.astype(np.int64, copy=False)
    if array.dtype.kind == "f":
        return array.astype(np.float64, copy=False)
    raise refusal(f"a program has reals and 64-bit integers, and not {array.dtype}")


class Tensor(NDArrayOperatorsMixin):
    """An array whose values are not known while a `program` is traced.

    It takes NumPy's operators, indexing and common functions, and broadcasts as an array does. Its
    `dtype` is float64, int64 or bool. Python cannot branch on it, so choose with `numpy.where`.

    >>> @pozzolan.program(x=pozzolan.Encrypted((2, 3), (0, 9), int))
    ... def totals(x):
    ...     return (x * [1, 10, 100]).sum(axis=1)[::-1]
    >>> totals.run([[1, 2, 3], [4, 5, 6]]).tolist()
    [654, 321]
    """

    _ufuncs: ClassVar[dict[Any, Callable[..., Any]]] = {}
    _functions: ClassVar[dict[Any, Callable[..., Any]]] = {}

    def __init__(self, raw: _native.Tensor, is_bool: bool = False) -> None:
        self._raw = raw
        self._is_bool = is_bool
        # Whether NumPy would have integers. Those from comparing reals are held as reals.
        self._is_whole = is_bool or not raw.is_real()
        self._bounds: Bounds | None = (0, 1) if is_bool else None
        # What travels in this tensor's place if it is an output, and the suffix of that one's name.
        self._output: tuple[_native.Tensor, str] | None = None
        # The living tensors that would share this one's memory in NumPy, by their ids.
        self._aliases: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()

    @staticmethod
    def _of(values: Any) -> "Tensor":
        """Returns a tensor as it is, a list of tensors as one, and known values as a constant."""
        if isinstance(values, Tensor):
            return values
        if isinstance(values, list | tuple) and Tensor._is_among(values):
            stacked: Tensor = Tensor._functions[np.stack](values)
            return stacked
        array = numbers(values)
        is_bool = array.dtype.kind == "b"
        flat = array.astype(np.int64) if is_bool else array
        constant = Tensor(_native.Tensor.constant(flat, array.shape, user_line()), is_bool)
        if constant._is_whole:
            constant._bounds = (int(flat.min()), int(flat.max()))
        return constant

    @staticmethod
    def _is_among(values: Sequence[Any]) -> bool:
        """Returns whether there is a tensor in some nested lists."""
        return any(
            isinstance(one, Tensor) or (isinstance(one, list | tuple) and Tensor._is_among(one))
            for one in values
        )

    @staticmethod
    def _apply(
        name: str,
        *operands: Any,
        sizes: Sequence[int] = (),
        reals: Sequence[float] = (),
        is_bool: bool = False,
    ) -> "Tensor":
        """Traces one operation of the library. Integers beside reals become reals."""
        tensors = [Tensor._of(operand) for operand in operands]
        are_whole = all(tensor._is_whole for tensor in tensors)
        if any(tensor._raw.is_real() for tensor in tensors):
            tensors = [tensor._real() for tensor in tensors]
        raws = [tensor._raw for tensor in tensors]
        result = Tensor(_native.Tensor.apply(name, raws, sizes, reals, user_line()), is_bool)
        result._is_whole |= name == "argmax" or (are_whole and name not in _FRACTIONAL)
        result._bounds = result._bounds or bounds_of(name, [tensor._bounds for tensor in tensors])
        return result

    def _as_output(self) -> tuple[_native.Tensor, str]:
        """Returns what travels if this tensor is an output, and the suffix of that one's name."""
        if self._output is not None:
            return self._output
        is_rounded = self._is_whole and self._raw.is_real()
        return self._raw, BOOLEANS if self._is_bool else INTEGERS if is_rounded else ""

    def _real(self) -> "Tensor":
        if self._raw.is_real():
            return self
        raw = _native.Tensor.apply("to_real", [self._raw], (), (), user_line())
        return Tensor(raw, self._is_bool)

    def _known(self) -> NDArray[Any] | None:
        values = self._raw.values()
        return None if values is None else values.reshape(self.shape).astype(self.dtype)

    def _moved(self, move: Callable[[NDArray[np.intp]], Any]) -> "Tensor":
        """Moves the elements as `move` moves those of an array."""
        own = np.arange(self.size).reshape(self.shape)
        positions = np.asarray(move(own))
        # A tensor has no order in memory, so a move that depends on one is refused.
        if self.ndim > 1 and not np.array_equal(move(np.asfortranarray(own)), positions):
            raise refusal('a program has only the orders "C" and "F"')
        result = self._gathered(positions)
        if np.may_share_memory(own, positions):
            self._aliases[id(self)] = self
            self._aliases[id(result)] = result
            result._aliases = self._aliases
        return result

    def _gathered(self, positions: NDArray[np.intp]) -> "Tensor":
        """Returns the elements at some flat positions."""
        if positions.size == 0:
            raise refusal("a tensor cannot be empty")
        # The planner packs a batch across the slots only if every row is treated alike.
        rows = self.shape[0] if self.shape and positions.shape[:1] == self.shape[:1] else 1
        width = self.size // rows
        within = positions.reshape(rows, -1) - width * np.arange(rows)[:, None]
        if not (within == within[0]).all():
            rows, width, within = 1, self.size, positions.reshape(1, -1)
        tensor = self
        if not np.array_equal(within[0], np.arange(width)):
            tensor = Tensor._apply("reshape", self, sizes=(rows, width))
            tensor = Tensor._apply("take", tensor, sizes=[1, *within[0].tolist()])
        return Tensor._apply("reshape", tensor, sizes=positions.shape, is_bool=self._is_bool)

    def _assign(self, result: "Tensor") -> "Tensor":
        if len(self._aliases) > 1:
            raise refusal(
                "in NumPy this would also change another view of the same array: "
                "compute a new array, as in `x = x + y`, or take a `.copy()` first"
            )
        if result.shape != self.shape or (result.dtype != self.dtype and self.dtype != np.float64):
            raise refusal("the result has another shape or type, so it cannot be stored in place")
        self._raw = (result if self._is_whole else result._real())._raw
        self._bounds = result._bounds if self._is_whole else None
        self._output = None
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        """The length along each axis."""
        return tuple(self._raw.shape())

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The elements' type, which is float64, int64 or bool."""
        return np.dtype(bool if self._is_bool else np.int64 if self._is_whole else float)

    @property
    def T(self) -> "Tensor":  # noqa: N802
        """The tensor with its axes reversed."""
        return self._moved(np.transpose)

    def astype(self, dtype: Any) -> "Tensor":
        """Returns the tensor as float64, int64 or bool. Reals cannot become integers."""
        kind = np.dtype(dtype).kind
        if kind == "f":
            return Tensor(self._real()._raw)
        if kind == "b":
            return self.copy() if self._is_bool else Tensor._of(self != 0)
        if np.dtype(dtype) == np.int64 and self.dtype != np.float64:
            whole = Tensor(self._raw)
            whole._is_whole = True
            whole._bounds = self._bounds
            return whole
        raise refusal(f"a tensor of {self.dtype} cannot become {np.dtype(dtype)}")

    def copy(self) -> "Tensor":
        """Returns a copy, which can be changed in place without changing this tensor."""
        copy = Tensor(self._raw, self._is_bool)
        copy._is_whole = self._is_whole
        copy._bounds = self._bounds
        copy._output = self._output
        return copy

    def sort(self, axis: int = -1) -> None:
        """Sorts the tensor in place along an axis, as an array's method does."""
        self._assign(self._functions[np.sort](self, operator.index(axis)))

    def __getattr__(self, name: str) -> Any:
        # An array's methods either move its elements, or are NumPy's functions of the same name.
        if name in _MOVING_METHODS:
            return lambda *args, **kwargs: self._moved(
                lambda own: getattr(own, name)(*args, **kwargs)
            )
        if not name.startswith("_") and hasattr(np.ndarray, name):
            function: Any = getattr(np, name, None)
            if function in self._functions:
                return lambda *args, **kwargs: function(self, *args, **kwargs)
        raise AttributeError(f"a tensor has no attribute {name!r}")

    def __getitem__(self, key: Any) -> "Tensor":
        if Tensor._is_among([key]):
            raise refusal(
                "an encrypted value cannot choose which elements are taken: "
                "use numpy.where, or pozzolan.lookup for a known table"
            )
        return self._moved(lambda own: own[key])

    def __setitem__(self, key: Any, values: Any) -> None:
        if isinstance(key, Tensor) and key._is_bool and key.shape == self.shape:
            self._assign(self._functions[np.where](key, values, self))
            return
        new = Tensor._of(values)
        positions = np.arange(self.size).reshape(self.shape)
        positions[key] = self.size + np.arange(new.size).reshape(new.shape)
        both = self._functions[np.concatenate]([self.flatten(), new.flatten()])
        self._assign(both._gathered(positions))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[row] for row in range(len(self)))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        out = options.pop("out", None)
        if method != "__call__" or options or (out is not None and out[0] is not inputs[0]):
            raise refusal(f"{ufunc.__name__} takes no method or keyword in a program")
        if out and not isinstance(out[0], Tensor | np.generic):
            raise refusal(
                "a NumPy array cannot hold encrypted values: write `total = total + x` in place of "
                "`total += x`, or start from numpy.zeros_like of a tensor"
            )
        if ufunc in self._ufuncs:
            result = self._ufuncs[ufunc](*inputs)
        elif ufunc.nin == ufunc.nout == 1 and "d->d" in ufunc.types and ufunc not in _JUMPS:
            result = Tensor(self._raw.map(lambda value: _quietly(ufunc, value), user_line()))
        else:
            raise refusal(f"{ufunc.__name__} cannot be computed in a program")
        # NumPy's scalars never change in place.
        return out[0]._assign(result) if out and out[0].ndim else result

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        if function not in self._functions:
            raise refusal(f"numpy.{function.__name__} cannot be computed in a program")
        implementation = self._functions[function]
        try:
            inspect.signature(implementation).bind(*args, **kwargs)
        except TypeError as error:
            raise refusal(f"numpy.{function.__name__} in a program: {error}") from None
        return implementation(*args, **kwargs)

    def _unknown(self, remedy: str) -> NoReturn:
        file, line = user_line()
        raise EncryptedValueError(f"{file}:{line}: this value is encrypted, so {remedy}")

    def __bool__(self) -> bool:
        self._unknown(
            "Python cannot branch on it: use numpy.where(condition, a, b), numpy.maximum, "
            "or & and | in place of `and` and `or`"
        )

    def __float__(self) -> float:
        self._unknown("it cannot become a number: use NumPy's functions in place of math's")

    def __index__(self) -> int:
        self._unknown("it cannot be an index or a count: use pozzolan.lookup(table, positions)")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        self._unknown(
            "it cannot be put in a NumPy array: use numpy.stack, start from numpy.zeros_like of a "
            "tensor, or use pozzolan.lookup(table, positions) in place of table[positions]"
        )

    def __repr__(self) -> str:
        return f"<Tensor of {self.dtype} with the shape {self.shape}>"


_MOVING_METHODS = frozenset(
    ["diagonal", "flatten", "ravel", "repeat", "reshape", "squeeze", "swapaxes", "transpose"]
)
_FRACTIONAL = frozenset(["divide", "exp", "gelu", "log", "reciprocal", "sigmoid", "sqrt", "tanh"])
# No polynomial is near these functions at their jumps.
_JUMPS = frozenset([np.ceil, np.floor, np.rint, np.sign, np.spacing, np.trunc])


def _quietly(ufunc: Any, value: float) -> float:
    with np.errstate(all="ignore"):
        return float(ufunc(value))
