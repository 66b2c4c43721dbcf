"""NumPy's functions that only integers have: floored division, remainders and membership."""

from typing import Any

import numpy as np

from .tensor import Tensor, refusal

_apply = Tensor._apply
_of = Tensor._of


def integers(values: Any, operation: str) -> Tensor:
    """Returns a tensor that is held as exact integers, or refuses the operation."""
    tensor = _of(values)
    if tensor._raw.is_real():
        kind = "what comes from comparing reals" if tensor._is_whole else "reals"
        raise refusal(f"{operation} takes exact integers in a program, and not {kind}")
    return tensor


def members(values: Any) -> Tensor | None:
    """Returns the integers of a set, unless it has none. No integer equals a fraction."""
    if not isinstance(values, Tensor) and not Tensor._is_among([values]):
        values = np.asarray(values)
        if values.dtype.kind == "f":
            if (np.abs(values[np.isfinite(values)]) >= 2.0**53).any():
                raise refusal("isin has a real that stands for several integers: give integers")
            values = values[np.isfinite(values) & (values == np.floor(values))].astype(np.int64)
        if values.size == 0:
            return None
    return integers(values, "isin")


def _isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False
) -> Any:
    tensor, chosen = integers(element, "isin"), members(test_elements)
    if chosen is None:
        found = _apply("multiply", tensor, 0, is_bool=True)
    else:
        found = _apply("is_in", tensor, chosen, is_bool=True)
    return ~found if invert else found


def _divmod(left: Any, right: Any) -> tuple[Tensor, Tensor]:
    dividend, divisor = integers(left, "division"), integers(right, "division")
    if dividend._is_bool and divisor._is_bool:
        raise refusal("NumPy divides Booleans as bytes: use .astype(int) on one side")
    if (known := divisor._known()) is not None and not known.all():
        raise refusal("the divisor is 0")
    quotient = _apply("quotient", dividend, divisor)
    remainder = _apply("remainder", dividend, divisor)

    # The library rounds toward zero, which is one above the floor where the remainder's sign is
    # not the divisor's. That takes comparisons, so it is traced only for signs that can occur.
    least, most = dividend._bounds or (-(2**63), 2**63 - 1)
    low, high = divisor._bounds or (-(2**63), 2**63 - 1)
    steps = []
    if least < 0 < high:
        steps.append((remainder < 0) & (divisor > 0) if low < 0 else remainder < 0)
    if low < 0 < most:
        steps.append((remainder > 0) & (divisor < 0) if high > 0 else remainder > 0)
    for step in steps:
        quotient = _apply("subtract", quotient, step)
        remainder = _apply("add", remainder, _apply("multiply", step, divisor))

    ends = (min(low + 1, 0), max(high - 1, 0))
    if steps:
        remainder = _apply("assume_range", remainder, list(ends))
    remainder._bounds = ends
    if low > 0:
        quotient._bounds = (min(least // low, least // high), max(most // low, most // high))
    return quotient, remainder


Tensor._ufuncs |= {
    np.divmod: _divmod,
    np.floor_divide: lambda left, right: _divmod(left, right)[0],
    np.remainder: lambda left, right: _divmod(left, right)[1],
}
Tensor._functions |= {np.isin: _isin}
