"""What encrypted vectors and encrypted integers share: their keys, and finding an evaluator.

A ciphertext computes with the key that it came from. One that was loaded or unpickled finds any
key of its own that is alive in this process, by its fingerprint.
"""

import weakref
from typing import Any, NoReturn, TypeVar

from .. import _native
from .._files import File, Source, Stored
from ..errors import EncryptedValueError, KeyMismatchError

_ValueT = TypeVar("_ValueT", bound="Value")

_keys: "weakref.WeakSet[Computes]" = weakref.WeakSet()


class Computes:
    """A key that values compute with. Its evaluator is made at the first operation."""

    _fingerprint: str

    def _start(self, device: str) -> None:
        self._device = device
        self._made: dict[None, Any] = {}
        _keys.add(self)

    def _make_evaluator(self) -> Any:
        raise NotImplementedError

    def _evaluator(self) -> Any:
        # If two threads both make one, all use the first.
        return self._made.get(None) or self._made.setdefault(None, self._make_evaluator())


class EvaluationKeyFile(File, Computes):
    """The file of an evaluation key, with the device that it computes on."""

    def __init__(self, source: Source, device: str = "auto") -> None:
        super().__init__(source)
        self._start(device)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._bytes, self._device)


class Value(Stored):
    """A ciphertext that is on the host, on an evaluator, or both."""

    __slots__ = ("_fingerprint", "_host", "_key", "_live")

    # NumPy's arrays then leave their operators to ours.
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    _fingerprint: str
    _host: Any
    _key: Computes | None
    _live: Any

    def _load(self, host: Any, source: Source) -> None:
        self._fingerprint = _native.identify(source)[3]
        self._host, self._key, self._live = host, None, None

    @classmethod
    def _of(cls: type[_ValueT], key: Computes, host: Any, live: Any) -> _ValueT:
        value = object.__new__(cls)
        value._fingerprint, value._key, value._host, value._live = key._fingerprint, key, host, live
        return value

    def _own_key(self) -> Computes:
        if self._key is None:
            keys = [key for key in _keys if key._fingerprint == self._fingerprint]
            if not keys:
                raise KeyMismatchError(
                    "this process has no evaluation key for the ciphertext: load or unpickle "
                    "`key.evaluation_key()` here, and keep a reference to it"
                )
            self._key = max(keys, key=lambda key: bool(key._made))
        return self._key

    def _operand(self) -> Any:
        """Returns the ciphertext on its key's evaluator."""
        if self._live is None:
            self._live = self._own_key()._evaluator().upload(self._host)
        return self._live

    def _beside(self, other: "Value") -> Any:
        """Returns another ciphertext on this one's evaluator."""
        if other._key is self._key and other._live is not None:
            return other._live
        if other._fingerprint != self._fingerprint:
            raise KeyMismatchError("the operands are encrypted under different keys")
        key = self._own_key()
        if other._key is None or other._key is key:
            other._key = key
            return other._operand()
        return key._evaluator().upload(other._either())

    def _either(self) -> Any:
        return self._live if self._host is None else self._host

    def to_bytes(self) -> bytes:
        """Returns the bytes of the ciphertext's file, which contains no key."""
        data: bytes = self._either().to_bytes()
        return data

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(),)

    def __copy__(self: _ValueT) -> _ValueT:
        return self

    def __deepcopy__(self: _ValueT, _: object) -> _ValueT:
        return self

    def _unknown(self, problem: str) -> NoReturn:
        raise EncryptedValueError(f"this value is encrypted, so {problem}")

    def __float__(self) -> float:
        self._unknown("it cannot become a number: decrypt it with its key")

    def __int__(self) -> int:
        self._unknown("it cannot become a number: decrypt it with its key")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        self._unknown("NumPy's functions cannot read it: use its own methods, or decrypt it")
