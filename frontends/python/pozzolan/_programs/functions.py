"""The functions that NumPy lacks. Each also takes an array, so that a program runs in the clear."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..errors import InputError
from . import arithmetic
from .tensor import Tensor, numbers, refusal

Pair = int | tuple[int, int]


def sigmoid(x: Any) -> Any:
    """Returns `1 / (1 + exp(-x))`. Under encryption, a single polynomial approximates it.

    >>> float(pozzolan.sigmoid(0.0))
    0.5
    """
    if isinstance(x, Tensor):
        return arithmetic.on_reals("sigmoid", x)
    return (1 + np.tanh(np.asarray(x) / 2)) / 2


def relu(x: Any) -> Any:
    """Returns `maximum(x, 0)`.

    >>> pozzolan.relu(np.array([-2, 3])).tolist()
    [0, 3]
    """
    return np.maximum(x, 0)


def gelu(x: Any) -> Any:
    """Returns `x` times the chance that a standard normal is below `x`.

    >>> round(float(pozzolan.gelu(1.0)), 4)
    0.8413
    """
    if isinstance(x, Tensor):
        return arithmetic.on_reals("gelu", x)
    return apply(lambda value: value * (1 + math.erf(value / math.sqrt(2))) / 2, x)


def apply(function: Callable[[float], float], x: Any) -> Any:
    """Applies a smooth function of one real to each element.

    Under encryption, a polynomial approximates the function. The planner fits the polynomial to
    samples from the range of `x`, so the function must have no narrow spike.

    >>> pozzolan.apply(lambda value: value**3, np.array([2.0])).tolist()
    [8.0]
    """
    if isinstance(x, Tensor):
        return arithmetic.apply(function, x)
    return np.vectorize(function, otypes=[float])(np.asarray(x, dtype=float))


def lookup(table: Any, positions: Any) -> Any:
    """Returns `table[positions]`, for a known table of up to 256 integers.

    >>> pozzolan.lookup([10, 20, 40], np.array([2, 0])).tolist()
    [40, 10]
    """
    entries = numbers(table)
    if not isinstance(positions, Tensor):
        return entries[positions]
    if (
        entries.dtype.kind == "f"
        or entries.ndim != 1
        or positions._raw.is_real()
        or positions._is_bool
    ):
        raise refusal("a lookup takes a list of integers, and integers as its positions")
    return Tensor._apply("lookup", positions, entries, is_bool=entries.dtype.kind == "b")


def assume_range(x: Any, low: float, high: float) -> Any:
    """Promises the planner that `x` lies in a narrower range than it can prove.

    An encrypted run cannot check the promise, and a false one gives wrong results. A run in the
    clear checks it, and so does `debug`.

    >>> pozzolan.assume_range(np.array([0.5, 3.0]), 0, 1)
    Traceback (most recent call last):
    pozzolan.errors.InputError: 3.0 is outside the assumed range of 0 to 1
    """
    if not isinstance(x, Tensor):
        values = np.asarray(x)
        if len(outside := values[~((low <= values) & (values <= high))]):
            raise InputError(f"{outside[0]} is outside the assumed range of {low} to {high}")
        return x
    if x._raw.is_real():
        return Tensor._apply("assume_range", x, reals=[low, high], is_bool=x._is_bool)
    ends = [math.ceil(low), math.floor(high)]
    narrowed = Tensor._apply("assume_range", x, ends, is_bool=x._is_bool)
    narrowed._bounds = (ends[0], ends[1])
    return narrowed


def conv2d(x: Any, kernel: Any, stride: Pair = 1, padding: Pair = 0) -> Any:
    """Convolves images of `[batch, in, height, width]` with a kernel of `[out, in, height, width]`.

    >>> pozzolan.conv2d(np.ones((1, 1, 3, 3)), np.ones((1, 1, 2, 2))).tolist()
    [[[[4.0, 4.0], [4.0, 4.0]]]]
    """
    strides, pads = _pair(stride), _pair(padding)
    if isinstance(x, Tensor) or isinstance(kernel, Tensor):
        return Tensor._apply("conv2d", x, kernel, sizes=[*strides, *pads])
    padded = np.pad(x, [(0, 0), (0, 0), (pads[0],) * 2, (pads[1],) * 2])
    windows = _windows(padded, np.shape(kernel)[2:], strides)
    return np.einsum("nchwij,ocij->nohw", windows, kernel)


def average_pool(x: Any, window: Pair, stride: Pair | None = None) -> Any:
    """Returns the mean of each window of some images. The stride is by default the window.

    >>> pozzolan.average_pool(np.arange(4.0).reshape(1, 1, 2, 2), 2).tolist()
    [[[[1.5]]]]
    """
    sides, strides = _pair(window), _pair(stride or window)
    if isinstance(x, Tensor):
        return Tensor._apply("sum_pool", x, sizes=[*sides, *strides]) / math.prod(sides)
    return _windows(x, sides, strides).mean(axis=(-2, -1))


def max_pool(x: Any, window: Pair, stride: Pair | None = None) -> Any:
    """Returns the maximum of each window of some images. The stride is by default the window.

    >>> pozzolan.max_pool(np.arange(4.0).reshape(1, 1, 2, 2), 2).tolist()
    [[[[3.0]]]]
    """
    sides, strides = _pair(window), _pair(stride or window)
    if isinstance(x, Tensor):
        return Tensor._apply("max_pool", x, sizes=[*sides, *strides])
    return _windows(x, sides, strides).max(axis=(-2, -1))


def _pair(sizes: Pair) -> tuple[int, int]:
    return (sizes, sizes) if isinstance(sizes, int) else sizes


def _windows(x: Any, sides: tuple[int, ...], strides: tuple[int, int]) -> Any:
    windows = sliding_window_view(x, sides, axis=(-2, -1))
    return windows[..., :: strides[0], :: strides[1], :, :]
