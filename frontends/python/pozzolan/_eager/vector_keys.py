"""The keys of encrypted vectors."""

import os
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._files import PathLike, Secret, Source, replaceable
from .._options import check_device, count
from ..errors import InputError, SecretError
from .common import Computes, EvaluationKeyFile
from .vectors import EncryptedVector, clear_vector, range_ends


class SharingBudget(Secret):
    """How many more results one key may decrypt with `decrypt_shareable`.

    Keep one budget for the key's whole life. `VectorKey.decrypt_shareable` has an example.
    """

    def __init__(self, decryptions: int) -> None:
        self._raw = _native.Budget(count("decryptions", decryptions, 0, 2**62))
        self._process = os.getpid()

    @property
    def left(self) -> int:
        """The number of decryptions left. Store this number if the key outlives the process."""
        return self._raw.left()

    def __reduce__(self) -> NoReturn:
        raise SecretError("a SharingBudget is never pickled, since each copy would spend it anew")


class VectorEvaluationKey(EvaluationKeyFile):
    """The key that lets a process compute on the vectors of one `VectorKey`. It cannot decrypt.

    A vector that is loaded or unpickled finds this key by itself, so keep a reference to the key.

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

    `EncryptedVector` has examples. Each operation on the key's vectors runs immediately, on the
    key's device. The first operation also makes the evaluation key.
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
            depth: The largest number of successive products. With `bootstrapping`, it is the number
                between two bootstraps.
            bits: The bits of precision. A result is within `2**-bits`, times its range if that
                exceeds 1. The default is 20, or 17 with `bootstrapping`.
            bootstrapping: Whether any depth is allowed. The evaluation key then takes gigabytes.
            magnitude: The largest absolute value that a result may have. It is ignored with
                `bootstrapping`.
            security: 128, 192 or 256 bits. `bootstrapping` allows only 128.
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
            depth: The largest number of successive products.
            range: The least and the greatest value that any result may have.
            scheme: "bgv", which multiplies faster, or "bfv".
            security: 128, 192 or 256 bits.
            device: Where to compute: "cpu", "gpu", "gpu:N" or "auto".
        """
        if scheme not in ("bgv", "bfv"):
            raise InputError(f'`scheme` must be "bgv" or "bfv", and is {scheme!r}')
        low, high = range_ends(range, is_real=False).tolist()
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
        """Makes the evaluation key, which goes to the server.

        If no vector will have more than `length` values, giving `length` makes the key smaller.
        """
        length = None if length is None else count("length", length, 1, 2**40)
        return VectorEvaluationKey(self._raw.evaluation_key(length), self._device)

    def encrypt(self, values: ArrayLike, range: tuple[float, float]) -> EncryptedVector:
        """Encrypts some values, which must lie within `range`.

        The range is public, so take it from what the values could be, and never from what they are.
        """
        raw = self._raw.encrypt(
            clear_vector(values, self._is_real), range_ends(range, self._is_real)
        )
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
        """Decrypts reals for the key's owner alone.

        **Show nobody the result**, since it and its ciphertext together reveal the secret key.
        """
        return self._decrypt(vector, None)

    def decrypt_shareable(self, vector: EncryptedVector, budget: SharingBudget) -> NDArray[Any]:
        """Decrypts reals that anyone may see, by flooding their noise.

        Flooding costs about 30 bits of precision. Each call spends one decryption of `budget`.

        >>> key = pozzolan.VectorKey.reals(depth=0, bits=42)
        >>> budget = pozzolan.SharingBudget(100)
        >>> total = key.encrypt([0.25], range=(0, 1)) + 0.5
        >>> key.decrypt_shareable(total, budget).round(2).tolist(), budget.left
        ([0.75], 99)
        """
        if not isinstance(budget, SharingBudget):
            raise InputError("`budget` must be the key's one SharingBudget")
        if budget._process != os.getpid():
            raise SecretError("a forked process cannot spend its parent's SharingBudget")
        return self._decrypt(vector, budget._raw)

    def _decrypt(self, vector: EncryptedVector, budget: _native.Budget | None) -> NDArray[Any]:
        if not isinstance(vector, EncryptedVector):
            raise InputError(f"a VectorKey decrypts an EncryptedVector, and this is {type(vector)}")
        return self._raw.decrypt(vector._either(), budget)

    def save(self, path: PathLike) -> None:
        """Writes the key to a new file that only its owner can read."""
        self._raw.save(replaceable(path, "VectorClientKey"))
