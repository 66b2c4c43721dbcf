"""The least and the greatest value of a tensor of integers, where those are plain to see.

The planner proves its own ranges later. These only tell a trace whether a dividend can be negative,
and whether the values of `numpy.bincount` fit its bins.
"""

import itertools
import operator
from collections.abc import Callable, Sequence

Bounds = tuple[int, int]

# The extremes of each of these lie at the ends of its operands.
_AT_CORNERS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "max": max,
    "min": min,
}
# Each element of these results is an element of an operand, from the one at this position on.
_CHOOSING = {"select": 1, "lookup": 1} | dict.fromkeys(
    ["concatenate", "maximum", "minimum", "nth", "reshape", "sort", "take"], 0
)


def bounds_of(name: str, operands: Sequence[Bounds | None]) -> Bounds | None:
    """Returns the bounds of an operation's result, if those of its operands tell them."""
    read = operands[_CHOOSING.get(name, 0) :]
    known = [bounds for bounds in read if bounds is not None]
    if len(known) < len(read):
        return None
    if name in _CHOOSING:
        ends = [end for bounds in known for end in bounds]
    elif name in _AT_CORNERS:
        ends = list(itertools.starmap(_AT_CORNERS[name], itertools.product(*known)))
    else:
        return None
    return (min(ends), max(ends)) if min(ends) >= -(2**63) and max(ends) < 2**63 else None
