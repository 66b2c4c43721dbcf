"""Training a model on labels that another party keeps private.

Both parties are assumed to follow the protocol. The model, and all else that the trainer sees, is
differentially private in the labels.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._files import File, PathLike, Secret, Source, replaceable
from ._models.outputs import Method, Outputs
from ._models.tables import Schema, as_array, column_names, is_frame, read
from ._options import count
from .errors import FileError, InputError


class Certificate(File):
    """The public half of an `Identity`, which the other party needs for its `Meeting`."""

    _KINDS = ("Certificate",)
    _NAME = "a certificate"


class Identity(Secret):
    """The secret that authenticates a party. `pozzolan certificate` writes the same kind of file.

    >>> lab = pozzolan.Identity("lab")
    >>> lab.save("lab.identity")
    >>> lab.certificate.save("lab.certificate")

    Args:
        name: The party's name, of up to 64 characters from a-z, 0-9, "-" and "_".
    """

    def __init__(self, name: str) -> None:
        self._raw = _native.Identity(name)
        self._file: Path | None = None

    @classmethod
    def _load(cls, source: Source) -> "Identity":
        identity = cls.__new__(cls)
        identity._raw = _native.Identity.load(source)
        identity._file = None if isinstance(source, bytes | bytearray) else Path(source).absolute()
        return identity

    @property
    def certificate(self) -> Certificate:
        """The certificate to give to the peer."""
        return Certificate(self._raw.certificate())

    def save(self, path: PathLike) -> None:
        """Writes the identity to a new file that only its owner can read."""
        self._raw.save(replaceable(path, "Identity"))
        self._file = Path(path).absolute()


class Meeting:
    """How one party reaches the other, over TLS, for one training run. `train` has an example.

    One party gives `listen`, and the other gives `connect`.

    Args:
        identity: This party's identity, or its path.
        peer: The other party's certificate, or its path.
        listen: "HOST:PORT" to wait at, or a port of the loopback interface.
        connect: "HOST:PORT" to call, or a port of this machine.
        wait: The most seconds to wait for the peer, and for each message.
    """

    def __init__(
        self,
        identity: Identity | Source,
        peer: Certificate | Source,
        *,
        listen: str | int | None = None,
        connect: str | int | None = None,
        wait: float = 600,
    ) -> None:
        if (listen is None) == (connect is None):
            raise InputError("give one party `listen`, and the other `connect`")
        own = identity if isinstance(identity, Identity) else Identity._load(identity)
        address = str(connect if listen is None else listen)
        certificate = Certificate._of(peer).to_bytes()
        self._raw = _native.Meeting(own._raw, certificate, address, connect is None, wait)
        self._identity_file = own._file

    @classmethod
    def on_loopback(cls) -> tuple["Meeting", "Meeting"]:
        """Returns a meeting for each party, to try out training in one process.

        Such a trial keeps nothing private. The budget that it spends is not recorded, unless
        `serve_labels` is given a `ledger`.
        """
        first, second = cls.__new__(cls), cls.__new__(cls)
        first._raw, second._raw = _native.Meeting.on_loopback()
        first._identity_file = second._identity_file = None
        return first, second

    @property
    def address(self) -> str | None:
        """The address that this party listens at, or None. Port 0 becomes the port in use."""
        return self._raw.address()


class TrainedModel:
    """A classifier from `train`. It predicts in the clear, and `pozzolan.compile` takes it.

    Attributes:
        onnx_bytes: The model as an ONNX file.
        epsilon: The privacy budget that the label holder has spent, in this run and earlier ones.
    """

    def __init__(self, onnx_bytes: bytes, epsilon: float) -> None:
        self.onnx_bytes = onnx_bytes
        self.epsilon = epsilon
        self._onnx = _native.Onnx(onnx_bytes)

    def predict(self, X: Any) -> Any:
        """Returns each row's class, counted from 0."""
        return self._ask(X, "predict")

    def predict_proba(self, X: Any) -> Any:
        """Returns each row's probabilities."""
        return self._ask(X, "predict_proba")

    def _ask(self, data: Any, method: Method) -> Any:
        schema = Schema(**self._onnx.schema())
        table = read(data, schema)
        with table.locating():
            answers = self._onnx.predict(table.rows)
        values = Outputs(schema.columns, answers).values(method, answers["columns"])
        if table.index is None:
            return values
        from ._models.frames import with_index

        return with_index(values, table.index, range(len(schema.columns) - 1))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Writes the ONNX file. An existing file is replaced only with `force=True`."""
        if Path(path).exists() and not force:
            raise FileError(f"{path} exists: write to another file, or pass force=True")
        _native.write_file(path, self.onnx_bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.onnx_bytes, self.epsilon)


def train(
    X: Any,
    meeting: Meeting,
    *,
    layers: Sequence[str] = (),
    ids: Iterable[object] | None = None,
    epochs: int = 10,
    batch: int = 4096,
    learning_rate: float | None = None,
    seed: int = 0,
) -> TrainedModel:
    """Trains a classifier on these features, and on the labels that the peer has for them.

    >>> from concurrent.futures import ThreadPoolExecutor
    >>> lab, clinic = pozzolan.Meeting.on_loopback()
    >>> with ThreadPoolExecutor() as pool:
    ...     spent = pool.submit(pozzolan.serve_labels, y_train, lab, epsilon=8, ids=y_train.index)
    ...     model = pozzolan.train(X_train, clinic, ids=X_train.index)
    >>> round(spent.result(), 1), bool((model.predict(X_test) == y_test).mean() > 0.85)
    (8.0, True)

    Args:
        X: The features, in the order of the peer's labels. Images have the shape
            `[rows, channels, height, width]`.
        meeting: How to reach the peer, which calls `serve_labels` or runs `pozzolan train labels`.
        layers: The hidden layers, as the command spells them: "dense:100", "relu", "conv:8:3",
            "maxpool:2", "avgpool:2", "mean" or "embedding:TOKENS:WIDTH". With no layers, the model
            is a logistic regression.
        ids: An id for each row. The parties check privately that their ids match, row for row.
        epochs: How many times to go over the rows.
        batch: The most rows in a step. Larger batches have less noise for each row.
        learning_rate: Roughly the most that the first step changes a weight by. The default is
            chosen from the size of the network.
        seed: The seed of the initial weights.
    """
    shape = (X if is_frame(X) else as_array(X)).shape
    if len(shape) < 2:
        raise InputError(f"the features must be a table of rows, and have the shape {shape}")
    names = column_names(X)
    table = read(X, Schema([], [], [], int(np.prod(shape[1:])), []))
    options = {
        "shape": shape[1:],
        "layers": [layers] if isinstance(layers, str) else list(layers),
        "names": names if len(set(names)) == len(names) else [],
        "ids": _texts(ids),
        "epochs": count("epochs", epochs),
        "batch": count("batch", batch),
        "learning_rate": learning_rate,
        "seed": count("seed", seed, 0, 2**64 - 1),
    }
    return TrainedModel(*_native.train(table.rows, meeting._raw, options))


def serve_labels(
    y: Any,
    meeting: Meeting,
    *,
    epsilon: float,
    delta: float | None = None,
    classes: int = 2,
    ids: Iterable[object] | None = None,
    ledger: PathLike | None = None,
) -> float:
    """Lets the peer `train` on these labels, and returns the epsilon spent over all runs so far.

    `epsilon` is the total privacy loss that the labels may ever incur, and a run spends all that is
    left of it. A ledger that belongs to this party's identity records what is spent, so a second
    run needs a larger `epsilon`.

    Args:
        y: Each row's class, counted from 0.
        meeting: How to reach the peer.
        epsilon: The epsilon of the differential privacy budget, which covers all runs together.
        delta: The delta of that budget. The default is the largest power of ten that is at most
            `1 / (10 * len(y))`.
        classes: How many classes there could be. This is public, so it is not read from the labels.
        ids: An id for each row, as in `train`.
        ledger: The file that records the budget spent, in place of the identity's own ledger. Use a
            separate file for each set of people's labels.
    """
    options = {
        "classes": count("classes", classes, 2, 256),
        "ids": _texts(ids),
        "epsilon": epsilon,
        "delta": delta,
        "ledger": ledger,
        "identity_file": meeting._identity_file,
    }
    return _native.serve_labels(_classes(as_array(y), classes), meeting._raw, options)


def _texts(ids: Iterable[object] | None) -> list[str] | None:
    return None if ids is None else [str(one) for one in ids]


def _classes(labels: NDArray[Any], classes: int) -> list[int]:
    is_numeric = labels.ndim == 1 and labels.dtype.kind in "biuf"
    if not is_numeric or not np.isin(labels, np.arange(classes)).all():
        raise InputError(
            f"each label must be a class from 0 to {classes - 1}: number the classes from 0, "
            "and say how many there are with `classes`"
        )
    return list(labels.astype(np.int64).tolist())
