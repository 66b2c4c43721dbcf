"""The exceptions and the warnings of pozzolan. Every refusal is an `Error`, and names its remedy.

>>> import pozzolan
>>> try:
...     pozzolan.load(b"not a key")
... except pozzolan.errors.FileError as error:
...     print(error)
this is not a pozzolan file
"""

from collections.abc import Hashable


class Error(Exception):
    """The base of every exception that pozzolan raises."""


class InputError(Error, ValueError):
    """An argument, a table or an array cannot be used."""


class RowError(InputError):
    """One row of a table is refused.

    Attributes:
        problem: What is wrong with the row.
        row: The row's label in a frame's index, or else its position from 0.
        column: The column's name or position, if one cell is at fault.
    """

    def __init__(self, problem: str, row: Hashable, column: Hashable = None) -> None:
        super().__init__(problem, row, column)
        self.problem = problem
        self.row = row
        self.column = column

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column!r}"
        return f"row {self.row!r}{column}: {self.problem}"


class ModelError(Error, ValueError):
    """A model cannot be imported, or lacks the output that was asked for."""


class ExportError(ModelError):
    """A model's converter is missing or has failed, or the export differs from the model."""


class PlanError(Error, ValueError):
    """A program is invalid, or no plan or parameters can give the precision that was asked for."""


class OperationError(Error, ValueError):
    """An operation on eager values could give a wrong result, as when it exceeds their depth."""


class EncryptedValueError(Error, TypeError):
    """An encrypted value was used where Python needs a known one, as in an `if`."""


class SecretError(Error, TypeError):
    """A secret would have been pickled or given away."""


class KeyMismatchError(Error, ValueError):
    """A key, a query or a reply belongs to another plan or another key."""


class BudgetError(Error):
    """A key's budget of decryptions, a token's quota or the labels' privacy budget is spent."""


class FileError(Error, OSError):
    """A file is missing, damaged or of another kind, or may not be replaced."""


class DeviceError(Error, RuntimeError):
    """A device is missing, or has failed."""


class OutOfMemoryError(Error, MemoryError):
    """The work would take more memory than is free."""


class ServerError(Error, OSError):
    """A server cannot be reached, has refused a request, or has sent an untrustworthy response."""


class PartyError(Error, RuntimeError):
    """The other party in training cannot be reached, or disagrees with this party."""


class ForkError(Error, RuntimeError):
    """The process was forked while another thread was computing."""


class InternalError(Error, RuntimeError):
    """A bug in pozzolan. Please report it."""


class CostWarning(UserWarning):
    """A model's plan needs at least a gigabyte of keys or of memory. Trees never give this."""


class RowWarning(UserWarning):
    """Some rows have no results, or results that may differ from the clear model's."""


class NearTieWarning(RowWarning):
    """Some rows' best two scores are within twice the error, which is too close to tell apart.

    Each such row's label may be either class. With `label_only`, the row gets no label.
    """
