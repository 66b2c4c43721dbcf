"""Checks of the arguments that several calls take, and the place of the user's own code."""

import operator
import re
import sys
import warnings
from pathlib import Path
from types import FrameType

import numpy as np

from . import _native
from .errors import InputError

_PACKAGES = (f"{Path(__file__).parent}/", f"{Path(np.__file__).parent}/")
_SIZE = re.compile(r"\s*(\d+(?:\.\d*)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def devices() -> list[str]:
    """Returns the names of this machine's devices. A `device` argument takes one, or "auto".

    >>> pozzolan.devices()[0]
    'cpu'
    """
    return _native.list_devices()


def check_device(name: str) -> str:
    """Refuses a device that this machine lacks. A GPU never falls back to the CPU."""
    if name not in ("auto", "cpu"):
        _native.describe_device(name)
    return name


def count(name: str, value: int, least: int = 0, most: int = 2**32 - 1) -> int:
    """Returns a whole number from `least` to `most`, or refuses the argument."""
    if isinstance(value, int | np.integer) and least <= value <= most:
        return operator.index(value)
    raise InputError(f"`{name}` must be a whole number from {least} to {most}, and is {value!r}")


def size(name: str, value: int | str) -> int:
    """Returns the bytes of a size, which is a number or a text such as "4GB"."""
    if not isinstance(value, str):
        return count(name, int(value), 1, 2**63)
    found = _SIZE.fullmatch(value)
    if not found:
        raise InputError(f'`{name}` must be a size such as "4GB", and is {value!r}')
    number, prefix, is_binary = found.groups()
    power = " kmgt".index((prefix or " ").lower())
    return count(name, int(float(number) * (1024 if is_binary else 1000) ** power), 1, 2**63)


def _caller() -> tuple[FrameType, int]:
    """Returns the innermost frame that is neither ours nor NumPy's, and how far up it is."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGES):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def user_line() -> tuple[str, int]:
    """Returns the file and the line of the user's code that has led here."""
    frame, _ = _caller()
    return frame.f_code.co_filename, frame.f_lineno


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the line of the user's code that has led here."""
    warnings.warn(message, category, stacklevel=_caller()[1])
