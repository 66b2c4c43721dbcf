"""NumPy's statistics: means, variances, ranks and counts by bin.

The library sends a statistic as exact totals if it is itself an output. So each one here ends in
the library's own operation, followed by nothing but a change of shape.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .._options import user_line
from .arrays import Axis, axes_of, implements
from .integers import integers
from .outputs import HALVES, REALS
from .tensor import Tensor, refusal

_apply = Tensor._apply
_of = Tensor._of

_MOST_BINS = 4096


class _MaskedMean(Tensor):
    """A mean over an unknown mask. That of no elements is NaN, which only an output can be."""

    def __init__(self, mean: Tensor) -> None:
        self._is_bool = self._is_whole = False
        self._bounds = None
        self._output = (mean._raw, "")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._as_output()[0].shape())

    def __getattr__(self, name: str) -> Any:
        if name in ("_raw", "_aliases"):
            raise refusal(
                "a mean over a mask is NaN if the mask is empty, so it can only be returned: "
                "to go on, write (x * mask).sum() / numpy.maximum(mask.sum(), 1)"
            )
        return super().__getattr__(name)


def _statistic(name: str, values: Tensor, flags: Tensor | None, *sizes: int) -> Tensor:
    raw = None if flags is None else flags._raw
    return Tensor(_native.statistic(name, values._raw, raw, sizes, user_line()))


def _reshaped(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    return _apply("reshape", tensor, sizes=shape)


def _lined_up(tensor: Tensor, axis: Axis, keepdims: bool) -> tuple[Tensor, int, list[int]]:
    """Returns a tensor with some axes merged, the merged axis, and the shape of a reduction."""
    axes = sorted(axes_of(tensor, axis))
    sizes = list(enumerate(tensor.shape))
    kept = [size for one, size in sizes if one not in axes]
    shape = [1 if one in axes else size for one, size in sizes] if keepdims else kept
    length = math.prod(tensor.shape[one] for one in axes)
    place = axes[0] if axes else len(kept)
    if axes and axes[-1] - place >= len(axes):
        tensor = tensor._moved(
            lambda own: np.moveaxis(own, axes, range(place, place + len(axes))).copy()
        )
    return _reshaped(tensor, [*kept[:place], length, *kept[place:]]), place, shape


def _as_reals(whole: Tensor, suffix: str) -> Tensor:
    """Returns integers or their halves as reals, which as an output travel as the integers."""
    reals = whole / 2 if suffix == HALVES else whole.astype(float)
    reals._output = (whole._raw, suffix)
    return reals


@implements(np.mean)
def _mean(a: Any, axis: Axis = None, *, keepdims: bool = False, where: Any = True) -> Any:
    tensor = _of(a)
    if where is not True:
        return _mean_where(tensor, axis, keepdims, _of(where))
    axes = axes_of(tensor, axis)
    if len(axes) > 1:
        # Merging the first axis with others would cost the planner its rows.
        length = math.prod(tensor.shape[one] for one in axes)
        return tensor.sum(axis, keepdims=keepdims) / length
    lined, place, shape = _lined_up(tensor, axis, keepdims)
    return _reshaped(_statistic("mean", lined, None, place), shape)


def _mean_where(tensor: Tensor, axis: Axis, keepdims: bool, mask: Tensor) -> Any:
    if not mask._is_bool:
        raise refusal("`where` takes Booleans: declare the mask as bool, or compare it with 0")
    if mask.shape != tensor.shape:
        mask = mask._moved(lambda own: _broadcast(own, tensor.shape))
    if (known := mask._known()) is not None:
        counts = known.sum(tuple(axes_of(tensor, axis)), keepdims=keepdims)
        if not counts.all():
            raise refusal("`where` leaves a mean with no elements")
        return (tensor * known).sum(axis, keepdims=keepdims) / counts
    lined, place, shape = _lined_up(tensor, axis, keepdims)
    flags, _, _ = _lined_up(integers(mask, "`where`"), axis, keepdims)
    return _MaskedMean(_reshaped(_statistic("mean", lined, flags, place), shape))


def _broadcast(positions: Any, shape: tuple[int, ...]) -> Any:
    try:
        return np.broadcast_to(positions, shape).copy()
    except ValueError:
        raise refusal(f"`where` has the shape {positions.shape}, and not {shape}") from None


@implements(np.average)
def _average(a: Any, axis: int | None = None, weights: Any = None) -> Any:
    if weights is None:
        return _mean(a, axis)
    tensor, weights = _of(a), _of(weights)
    if weights.shape != tensor.shape:
        if axis is None:
            raise refusal("weights of another shape need an axis")
        return (tensor._moved(lambda own: np.moveaxis(own, axis, -1)) @ weights) / weights.sum()
    return (tensor * weights).sum(axis) / weights.sum(axis)


def _spread(name: str, a: Any, axis: Axis, ddof: int, keepdims: bool) -> Tensor:
    lined, place, shape = _lined_up(_of(a), axis, keepdims)
    if ddof not in range(lined.shape[place]):
        raise refusal(f"`ddof` must be a whole number below {lined.shape[place]}, and is {ddof}")
    return _reshaped(_statistic(name, lined, None, place, int(ddof)), shape)


@implements(np.var)
def _var(a: Any, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
    return _spread("variance", a, axis, ddof, keepdims)


@implements(np.std)
def _std(a: Any, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
    return _spread("std", a, axis, ddof, keepdims)


@implements(np.sort)
def _sort(a: Any, axis: int | None = -1) -> Tensor:
    tensor = _of(a).flatten() if axis is None else _of(a)
    return _apply("sort", tensor, sizes=axes_of(tensor, axis), is_bool=tensor._is_bool)


@implements(np.median)
def _median(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    lined, place, shape = _lined_up(_of(a), axis, keepdims)
    if lined._raw.is_real():
        return _reshaped(_apply("median", lined.astype(float), sizes=[place]), shape)
    # The library's median of an even number of integers is the lower middle, and NumPy's is not.
    length = lined.shape[place]
    lower = _reshaped(_apply("nth", lined, sizes=[place, (length - 1) // 2]), shape)
    if length % 2:
        return _as_reals(lower, REALS)
    upper = _reshaped(_apply("nth", lined, sizes=[place, length // 2]), shape)
    return _as_reals(_apply("add", lower, upper), HALVES)


@implements(np.bincount)
def _bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Tensor:
    groups = integers(x, "bincount")
    if groups.ndim != 1 or (weights is not None and _of(weights).shape != groups.shape):
        raise refusal("bincount takes values with one axis, and weights of the same shape")
    if groups._bounds is None:
        raise refusal("bincount needs the range of its values: give it with pozzolan.assume_range")
    least, most = groups._bounds
    if least < 0:
        raise refusal(f"bincount takes no negative value, and these may be as low as {least}")
    if groups._known() is None and minlength <= most:
        raise refusal(
            "the length of NumPy's result would depend on encrypted values: "
            f"give bincount minlength={most + 1} or more"
        )
    last = max(most, minlength - 1)
    if last >= _MOST_BINS:
        raise refusal(f"bincount has at most {_MOST_BINS} bins in a program, and not {last + 1}")
    if weights is None:
        return _apply("histogram", groups, sizes=[last])
    sums = _statistic("sum_by", _of(weights), groups, last)
    return sums if sums._raw.is_real() else _as_reals(sums, REALS)
