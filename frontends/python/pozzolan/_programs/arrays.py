"""NumPy's functions on whole tensors: reductions, products, and those that move elements."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arithmetic import as_bool, gap, on_reals
from .tensor import Tensor, refusal

_apply = Tensor._apply
_of = Tensor._of

Axis = int | Sequence[int] | None


def implements(*functions: Any) -> Callable[[Any], Any]:
    def register(implementation: Any) -> Any:
        Tensor._functions |= dict.fromkeys(functions, implementation)
        return implementation

    return register


def axes_of(tensor: Tensor, axis: Axis) -> list[int]:
    """Returns some axes of a tensor from the last, so that removing one does not move the next."""
    chosen = range(tensor.ndim) if axis is None else np.atleast_1d(axis).tolist()
    if not all(-tensor.ndim <= one < tensor.ndim for one in chosen):
        raise refusal(f"a tensor with the shape {tensor.shape} has no axis {axis}")
    axes = sorted({one % tensor.ndim for one in chosen}, reverse=True)
    if len(axes) < len(chosen):
        raise refusal(f"{axis} repeats an axis")
    return axes


def _reduce(step: Callable[[Tensor, int], Tensor], a: Any, axis: Axis, keepdims: bool) -> Tensor:
    tensor = _of(a)
    axes = axes_of(tensor, axis)
    result = functools.reduce(step, axes, tensor.copy())
    kept = [1 if one in axes else size for one, size in enumerate(tensor.shape)]
    return result.reshape(kept) if keepdims else result


def _along(name: str, keeps_bools: bool = False) -> Callable[[Tensor, int], Tensor]:
    def step(tensor: Tensor, axis: int) -> Tensor:
        return _apply(name, tensor, sizes=[axis], is_bool=keeps_bools and tensor._is_bool)

    return step


def _multiply_along(tensor: Tensor, axis: int) -> Tensor:
    """Multiplies in halves, so that the depth is the logarithm of the length."""
    tensor = tensor._moved(lambda own: np.moveaxis(own, axis, -1).copy())
    while (size := tensor.shape[-1]) > 1:
        half = size // 2
        products = tensor[..., :half] * tensor[..., half : 2 * half]
        tensor = _concatenate([products, tensor[..., -1:]], -1) if size % 2 else products
    return tensor[..., 0].copy()


@implements(np.sum)
def _sum(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    tensor = _of(a)
    return _reduce(_along("sum"), tensor.astype(int) if tensor._is_bool else tensor, axis, keepdims)


@implements(np.prod)
def _prod(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    return _reduce(_multiply_along, _of(a) * 1, axis, keepdims)


@implements(np.max, np.amax)
def _max(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    return _reduce(_along("maximum", keeps_bools=True), a, axis, keepdims)


@implements(np.min, np.amin)
def _min(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    return _reduce(_along("minimum", keeps_bools=True), a, axis, keepdims)


@implements(np.all)
def _all(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    return _reduce(_multiply_along, as_bool(a), axis, keepdims)


@implements(np.any)
def _any(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return ~_all(~as_bool(a), axis, keepdims=keepdims)


@implements(np.count_nonzero)
def _count_nonzero(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return _sum(as_bool(a), axis, keepdims=keepdims)


@implements(np.linalg.norm)
def _norm(x: Any, *, axis: Axis = None, keepdims: bool = False) -> Tensor:
    return on_reals("sqrt", _sum(x * x, axis, keepdims=keepdims))


@implements(np.cumsum)
def _cumsum(a: Any, axis: int | None = None) -> Tensor:
    tensor = _of(a).flatten() if axis is None else _of(a)
    return _apply("cumulative_sum", tensor, sizes=axes_of(tensor, axis))


@implements(np.diff)
def _diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    tensor = _of(a)
    for _ in range(n):
        later = np.arange(1, tensor.shape[axis])
        left, right = _take(tensor, later, axis), _take(tensor, later - 1, axis)
        tensor = left ^ right if tensor._is_bool else left - right
    return tensor


@implements(np.argmax)
def _argmax(a: Any, axis: int | None = None) -> Tensor:
    tensor = _of(a).flatten() if axis is None else _of(a)
    reals = [gap()] if tensor._raw.is_real() else []
    return _apply("argmax", tensor, sizes=axes_of(tensor, axis), reals=reals)


@implements(np.argmin)
def _argmin(a: Any, axis: int | None = None) -> Any:
    return _argmax(0 - _of(a), axis)


@implements(np.dot)
def _dot(a: Any, b: Any) -> Any:
    left, right = _of(a), _of(b)
    if right.ndim > 2:
        raise refusal("dot takes at most two axes on its right: use @")
    return left * right if min(left.ndim, right.ndim) == 0 else left @ right


@implements(np.inner)
def _inner(a: Any, b: Any) -> Any:
    return _dot(a, _of(b).T)


@implements(np.outer)
def _outer(a: Any, b: Any) -> Any:
    return _of(a).reshape(-1, 1) * _of(b).reshape(1, -1)


@implements(np.trace)
def _trace(a: Any) -> Any:
    return _sum(_of(a).diagonal(), -1)


@implements(np.polyval)
def _polyval(p: Any, x: Any) -> Any:
    return sum(coefficient * x**power for power, coefficient in enumerate(reversed(list(p))))


@implements(np.concatenate)
def _concatenate(arrays: Sequence[Any], axis: int = 0) -> Tensor:
    parts = [_of(part) for part in arrays]
    is_bool = all(part._is_bool for part in parts)
    return _apply("concatenate", *parts, sizes=axes_of(parts[0], axis), is_bool=is_bool)


@implements(np.stack)
def _stack(arrays: Sequence[Any], axis: int = 0) -> Any:
    return _concatenate(
        [_of(part)._moved(lambda own: np.expand_dims(own, axis)) for part in arrays], axis
    )


@implements(np.hstack)
def _hstack(arrays: Sequence[Any]) -> Any:
    parts = [_of(part)._moved(np.atleast_1d) for part in arrays]
    return _concatenate(parts, min(parts[0].ndim - 1, 1))


@implements(np.vstack)
def _vstack(arrays: Sequence[Any]) -> Any:
    return _concatenate([_of(part)._moved(np.atleast_2d) for part in arrays])


@implements(np.column_stack)
def _column_stack(arrays: Sequence[Any]) -> Any:
    return _concatenate(
        [_of(part)._moved(lambda own: np.column_stack([own])) for part in arrays], 1
    )


@implements(np.split)
def _split(ary: Tensor, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    pieces = np.split(np.arange(ary.shape[axis]), indices_or_sections)
    return [_take(ary, piece, axis) for piece in pieces]


@implements(np.take)
def _take(a: Any, indices: Any, axis: int | None = None) -> Tensor:
    return _of(a)._moved(lambda own: np.take(own, indices, axis))


@implements(np.pad)
def _pad(array: Tensor, pad_width: Any, mode: str = "constant") -> Any:
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return array._moved(lambda own: np.pad(own, pad_width, mode))  # type: ignore[call-overload]
    if mode != "constant":
        raise refusal(f"pad has no mode {mode!r} in a program")
    return _pad(array, pad_width, "edge") * np.pad(np.ones(array.shape, bool), pad_width)


def _move(function: Any, tensor: Any, *args: Any, **kwargs: Any) -> Tensor:
    return _of(tensor)._moved(lambda own: function(own, *args, **kwargs))


def _like(function: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return _of(function(np.empty(tensor.shape, tensor.dtype), *args, **kwargs))


_MOVES: list[Any] = [
    *(np.atleast_1d, np.atleast_2d, np.broadcast_to, np.copy, np.delete, np.diagonal),
    *(np.expand_dims, np.flip, np.fliplr, np.flipud, np.moveaxis, np.ravel, np.repeat),
    *(np.reshape, np.roll, np.rot90, np.squeeze, np.swapaxes, np.tile, np.transpose),
]
_LIKES: list[Any] = [np.zeros_like, np.ones_like, np.full_like]
Tensor._functions |= {move: functools.partial(_move, move) for move in _MOVES}
Tensor._functions |= {like: functools.partial(_like, like) for like in _LIKES}
Tensor._functions |= {np.shape: lambda a: a.shape, np.ndim: lambda a: a.ndim}


@implements(np.size)
def _size(a: Tensor, axis: int | None = None) -> int:
    return a.size if axis is None else a.shape[axis]
