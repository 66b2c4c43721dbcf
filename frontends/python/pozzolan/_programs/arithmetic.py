"""NumPy's operators and elementwise functions on tensors."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._options import user_line
from .tensor import GAP, Tensor, refusal

_apply = Tensor._apply
_of = Tensor._of


def gap() -> float:
    """Returns the gap of a comparison of reals."""
    if (chosen := GAP.get()) is None:
        raise refusal(
            "a comparison of reals is right only where its sides differ by some gap: "
            "give the program one, as in gap=0.01, or use numpy.maximum, which needs none"
        )
    return chosen


def as_bool(values: Any) -> Tensor:
    tensor = _of(values)
    if tensor._is_bool:
        return tensor
    known = tensor._known()
    return _not(_equal(tensor, 0)) if known is None else _of(known != 0)


def _are_bool(*operands: Any) -> bool:
    return all(_of(operand)._is_bool for operand in operands)


def _not(flag: Any) -> Tensor:
    return _apply("subtract", 1, as_bool(flag), is_bool=True)


def _and(left: Any, right: Any) -> Tensor:
    return _apply("multiply", as_bool(left), as_bool(right), is_bool=True)


def _or(left: Any, right: Any) -> Tensor:
    return _not(_and(_not(left), _not(right)))


def _xor(left: Any, right: Any) -> Tensor:
    difference = _apply("subtract", as_bool(left), as_bool(right))
    return _apply("multiply", difference, difference, is_bool=True)


def _on_bools(logic: Callable[..., Tensor], *operands: Any) -> Tensor:
    if not _are_bool(*operands):
        raise refusal("a program has &, |, ^ and ~ only on Booleans")
    return logic(*operands)


def _add(left: Any, right: Any) -> Tensor:
    return _or(left, right) if _are_bool(left, right) else _apply("add", left, right)


def _keeping_bools(name: str, left: Any, right: Any) -> Tensor:
    return _apply(name, left, right, is_bool=_are_bool(left, right))


def _matmul(left: Any, right: Any) -> Tensor:
    if _are_bool(left, right):
        raise refusal("a matrix product of Booleans is no count: use .astype(int) on one side")
    return _apply("matmul", left, right)


def _greater(left: Any, right: Any) -> Tensor:
    left, right = _of(left), _of(right)
    if not left._raw.is_real() and not right._raw.is_real():
        return _apply("greater", left, right, is_bool=True)
    if left._is_whole and right._is_whole:
        return _apply("greater", _apply("subtract", left, right), 0.5, reals=[0.25], is_bool=True)
    # An integer passes a real just when it passes that real's floor, which is exact.
    if left._is_whole and (known := right._known()) is not None:
        return _greater(left, _integers(np.floor(known)))
    if right._is_whole and (known := left._known()) is not None:
        return _greater(_integers(np.ceil(known)), right)
    return _apply("greater", left, right, reals=[gap()], is_bool=True)


def _integers(whole: Any) -> Any:
    if not (np.abs(whole) < 2.0**63).all():
        raise refusal("an integer is compared with a number that does not fit in 64 bits")
    return whole.astype(np.int64)


def _equal(left: Any, right: Any) -> Tensor:
    if _are_bool(left, right):
        return _not(_xor(left, right))
    if _is_real(left, right) and _of(left)._is_whole and _of(right)._is_whole:
        return _not(_or(_greater(left, right), _greater(right, left)))
    if _is_real(left, right):
        raise refusal("reals are approximate, so they cannot be tested for equality")
    return _apply("equal", left, right, is_bool=True)


def _power(base: Any, exponent: Any) -> Tensor:
    base, known = _of(base), _of(exponent)._known()
    if known is None:
        fixed = base._known()
        if fixed is None or not (fixed > 0).all() or not _is_real(base, exponent):
            raise refusal("an encrypted exponent needs a known base above 0, and reals")
        return on_reals("exp", exponent * np.log(fixed))
    if known.ndim > 0:
        raise refusal("an exponent must be one number")
    power = known.item()
    if known.dtype.kind == "f":
        base = base.astype(float)
    if power < 0 and base._is_whole:
        raise refusal("an integer has no negative power: make it a real with .astype(float)")
    if power == 0.5:
        return on_reals("sqrt", base)
    if power < 0 or power != int(power):
        return apply(lambda value: math.pow(value, power), base)
    if power <= 1:
        return _apply("add", _apply("multiply", base, int(power)), 1 - int(power))
    half = _power(base, int(power) // 2) if power >= 4 else base
    square = _apply("multiply", half, half)
    return _apply("multiply", square, base) if power % 2 else square


def _is_real(*operands: Any) -> bool:
    return any(_of(operand)._raw.is_real() for operand in operands)


def on_reals(name: str, *operands: Any) -> Tensor:
    return _apply(name, *(_of(operand).astype(float) for operand in operands))


def apply(function: Callable[[float], float], tensor: Tensor) -> Tensor:
    return Tensor(tensor._raw.map(function, user_line()))


def _sign(values: Any) -> Tensor:
    return _apply("subtract", _greater(values, 0), _greater(0, values))


def where(condition: Any, yes: Any, no: Any) -> Tensor:
    return _apply("select", as_bool(condition), yes, no, is_bool=_are_bool(yes, no))


def _abs(values: Tensor) -> Tensor:
    return values.copy() if values._is_bool else _apply("abs", values)


def _reciprocal(values: Tensor) -> Tensor:
    if values._is_whole:
        raise refusal("NumPy rounds the reciprocal of an integer: write 1 / x")
    return _apply("reciprocal", values)


def _clip(values: Any, a_min: Any = None, a_max: Any = None, **ends: Any) -> Tensor:
    low, high = ends.pop("min", a_min), ends.pop("max", a_max)
    if ends:
        raise refusal(f"clip takes no {', '.join(ends)} in a program")
    low = None if np.isscalar(low) and low == -math.inf else low
    high = None if np.isscalar(high) and high == math.inf else high
    tensor = _of(values) if low is None else _apply("max", values, low)
    return tensor.copy() if high is None else _apply("min", tensor, high)


Tensor._ufuncs |= {
    np.add: _add,
    np.subtract: functools.partial(_apply, "subtract"),
    np.multiply: functools.partial(_keeping_bools, "multiply"),
    np.true_divide: functools.partial(on_reals, "divide"),
    np.matmul: _matmul,
    np.negative: functools.partial(_apply, "negate"),
    np.positive: Tensor.copy,
    np.absolute: _abs,
    np.fabs: functools.partial(on_reals, "abs"),
    np.maximum: functools.partial(_keeping_bools, "max"),
    np.minimum: functools.partial(_keeping_bools, "min"),
    np.square: lambda values: _apply("multiply", values, values),
    np.power: _power,
    np.sign: _sign,
    np.exp: functools.partial(on_reals, "exp"),
    np.log: functools.partial(on_reals, "log"),
    np.sqrt: functools.partial(on_reals, "sqrt"),
    np.tanh: functools.partial(on_reals, "tanh"),
    np.reciprocal: _reciprocal,
    np.greater: _greater,
    np.less: lambda left, right: _greater(right, left),
    np.greater_equal: lambda left, right: _not(_greater(right, left)),
    np.less_equal: lambda left, right: _not(_greater(left, right)),
    np.equal: _equal,
    np.not_equal: lambda left, right: _not(_equal(left, right)),
    np.logical_not: _not,
    np.logical_and: _and,
    np.logical_or: _or,
    np.logical_xor: _xor,
    np.invert: functools.partial(_on_bools, _not),
    np.bitwise_and: functools.partial(_on_bools, _and),
    np.bitwise_or: functools.partial(_on_bools, _or),
    np.bitwise_xor: functools.partial(_on_bools, _xor),
}
Tensor._functions |= {np.where: where, np.clip: _clip}
