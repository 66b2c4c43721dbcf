"""Keys, queries and replies, which are the files of the `pozzolan` command."""

import contextlib
import os
import weakref
from pathlib import Path
from typing import Any, ClassVar, NoReturn, TypeAlias, TypeVar

from . import _native
from .errors import Error, FileError, SecretError

PathLike: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = PathLike | bytes | bytearray
"""A path, or the bytes of a file."""

_FileT = TypeVar("_FileT", bound="File")


def replaceable(path: PathLike, kind: str) -> PathLike:
    """Returns a path to write at, unless it has a file of another kind."""
    if Path(path).is_file() and Path(path).stat().st_size:
        with contextlib.suppress(FileError):
            if _native.identify(path)[0] == kind:
                return path
        raise FileError(f"{path} holds something else: write to another file, or delete it first")
    return path


class Stored:
    """Something that is not secret, and that `pozzolan.load` reads back."""

    __slots__ = ()

    def to_bytes(self) -> bytes:
        """Returns the bytes of the file."""
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Writes the file atomically. An existing file is replaced only if it is the same kind."""
        data = self.to_bytes()
        _native.write_file(replaceable(path, _native.identify(data)[0]), data)

    def __bytes__(self) -> bytes:
        return self.to_bytes()


class File(Stored):
    """A file that is held as its bytes, and is read only by the step that needs it."""

    _KINDS: ClassVar[tuple[str, ...]]
    _NAME: ClassVar[str]

    def __init__(self, source: Source) -> None:
        kind, contents, self._plan, self._fingerprint = _native.identify(source)
        if kind not in self._KINDS:
            contents = {"EncryptedRows": "a query", "EncryptedReply": "a reply"}.get(kind, contents)
            raise FileError(f"the file holds {contents}, but {self._NAME} is needed")
        is_bytes = isinstance(source, bytes | bytearray)
        self._bytes = bytes(source) if is_bytes else _native.read_file(source)  # type: ignore[arg-type]

    @classmethod
    def _of(cls: type[_FileT], source: "_FileT | Source") -> _FileT:
        if isinstance(source, cls):
            return source
        if isinstance(source, Secret):
            raise SecretError(
                f"this is a secret key, which stays private, and {cls._NAME} is needed"
            )
        if isinstance(source, File):
            return cls(source._bytes)
        return cls(source)

    def to_bytes(self) -> bytes:
        """Returns the bytes of the file."""
        return self._bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._bytes,)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self._bytes):,} bytes>"


class EvaluationKey(File):
    """The key that lets a server run one plan. It cannot decrypt. `SecretKey` has an example."""

    _KINDS = ("ProgramEvaluationKey",)
    _NAME = "an evaluation key"


class PublicKey(File):
    """The key that lets others encrypt inputs for a plan with `contributors`. It cannot decrypt.

    **Contributors are trusted to keep to the declared ranges.** `encrypt_part` refuses a value
    outside them, but a contributor who changes the software can encrypt anything. That changes the
    totals at will, and nobody can tell.

    >>> pays = pozzolan.EncryptedTable(100, {"pay": pozzolan.Field((0, 900), int)})
    >>> total = pozzolan.program(survey=pays, contributors=True)(lambda survey: survey.sum("pay"))
    >>> client = total.plan.client_plan
    >>> key = client.keygen()
    >>> public = key.public_key()
    >>> first = client.encrypt_part({"survey": {"pay": [520]}}, public)
    >>> second = client.encrypt_part({"survey": {"pay": [610, 470]}}, public)
    >>> int(client.decrypt(total.plan.evaluate(first.join(second), key.evaluation_key()), key))
    1600
    """

    _KINDS = ("ProgramPublicKey",)
    _NAME = "a public key"

    @property
    def fingerprint(self) -> str:
        """A hash of the whole key, which a contributor should check with the key's owner.

        Whoever made this key can decrypt everything that is encrypted with it.
        """
        return _native.hash_public_key(self.to_bytes())


class Query(File):
    """Encrypted inputs, on their way to a server. `SecretKey` has an example."""

    _KINDS = ("EncryptedRows", "EncryptedValues")
    _NAME = "a query"


class Reply(File):
    """Encrypted results, on their way back from a server. `SecretKey` has an example."""

    _KINDS = ("EncryptedReply", "EncryptedValues")
    _NAME = "a reply"


class Secret:
    """Something that is written only by its own `save`."""

    def __reduce__(self) -> NoReturn:
        raise SecretError(
            f"a {type(self).__name__} is never pickled, since pickles travel: write it with "
            "`save(path)`, and have the other process call `pozzolan.load(path)`"
        )

    def __deepcopy__(self, _: object) -> "Secret":
        return self

    def __copy__(self) -> "Secret":
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class SecretKey(Secret):
    """The key that encrypts the queries of one plan, and decrypts their replies.

    >>> server = pozzolan.compile(classifier, X_train)
    >>> client = server.client_plan
    >>> key = client.keygen()
    >>> query = client.encrypt(X_test, key)
    >>> reply = server.evaluate(query, key.evaluation_key())
    >>> bool((client.decrypt(reply, key) == classifier.predict(X_test)).all())
    True

    Each decrypted real reveals a little about the key, so a key has a budget of decryptions. Once
    the key is saved, its budget is recorded in `pozzolan/budgets` under `$XDG_STATE_HOME`.
    """

    _living: ClassVar["weakref.WeakSet[SecretKey]"] = weakref.WeakSet()

    def __init__(self, raw: _native.ProgramKey) -> None:
        self._raw = raw
        self._living.add(self)

    @classmethod
    def _of(cls, source: "SecretKey | Source") -> "SecretKey":
        if isinstance(source, SecretKey):
            return source
        if isinstance(source, File):
            raise FileError(f"this is {source._NAME}, but a secret key is needed")
        return cls(_native.ProgramKey.load(source))

    @classmethod
    def _share_budgets(cls) -> None:
        """Records each key's budget on the disk, so that a forked copy spends the same one."""
        for key in list(cls._living):
            with contextlib.suppress(Error):
                key._raw.share_budget()

    def evaluation_key(self) -> EvaluationKey:
        """Makes the evaluation key, which goes to the server."""
        return EvaluationKey(self._raw.evaluation_key())

    def public_key(self) -> PublicKey:
        """Makes the public key for contributors, who are trusted to keep to the declared ranges.

        The plan must have been made with `contributors=True`.
        """
        return PublicKey(self._raw.public_key())

    def save(self, path: PathLike) -> None:
        """Writes the key to a new file that only its owner can read."""
        self._raw.save(replaceable(path, "ProgramClientKey"))
