"""Inputs that are encrypted apart, stored, and joined for a run."""

from typing import Any

from .. import _native
from .._files import PathLike, Query, Source, Stored, replaceable


class Part(Stored):
    """Some of a program's encrypted inputs, from `ClientPlan.encrypt_part` or from `join`.

    >>> prices = pozzolan.EncryptedTable(100, {"price": pozzolan.Field((0, 500), int)})
    >>> @pozzolan.program(sales=prices, least=pozzolan.Encrypted((), (0, 500), int))
    ... def dear(sales, least):
    ...     return sales.filter(sales["price"] >= least).sum("price")
    >>> client = dear.plan.client_plan
    >>> key = client.keygen()
    >>> client.encrypt_part({"sales": {"price": [120, 40, 300]}}, key).save("sales.table")
    >>> query = pozzolan.Part("sales.table").join(client.encrypt_part({"least": 100}, key))
    >>> int(client.decrypt(dear.plan.evaluate(query, key.evaluation_key()), key))
    420

    Args:
        source: A path, the bytes of a file, or a `Query`. A run reads a path's file one block at a
            time, so the file may be larger than the memory, and must not change while it is in use.
    """

    def __init__(self, source: "Source | Query | _native.Part") -> None:
        if isinstance(source, Stored):
            source = source.to_bytes()
        self._raw = source if isinstance(source, _native.Part) else _native.Part(source)

    @property
    def rows(self) -> int:
        """The number of table rows in this part. This number is not secret."""
        return self._raw.rows()

    def join(self, *others: "Part | Query | Source") -> "Part":
        """Returns one part with the inputs of this part and of others of the same plan and key.

        The rows of a table are concatenated. Nothing is copied. Including the same part twice is
        refused.
        """
        parts = [other if isinstance(other, Part) else Part(other) for other in others]
        return Part(self._raw.join([part._raw for part in parts]))

    def save(self, path: PathLike) -> None:
        """Writes the file atomically. An existing file is replaced only if it is the same kind."""
        self._raw.save(replaceable(path, "EncryptedValues"))

    def to_bytes(self) -> bytes:
        """Returns the bytes of the file."""
        return self._raw.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Part with {self.rows:,} rows>"
