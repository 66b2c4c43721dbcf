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
    """The public half of an `Identity`, which its peer needs."""

    _KINDS = ("Certificate",)
    _NAME = "a certificate"


class Identity(Secret):
    """The secret by which a party is known. It is the file of `pozzolan certificate`.

    >>> lab = pozzolan.Identity("lab")
    >>> lab.save("lab.identity")
    >>> lab.certificate.save("lab.certificate")

    Args:
        name: Up to 64 of a-z, 0-9, "-" and "_".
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
        """Writes the identity to a file that only its owner can read. It replaces no other file."""
        self._raw.save(replaceable(path, "Identity"))
        self._file = Path(path).absolute()


class Meeting:
    """How one party reaches the other, over TLS, for one training. `train` has an example.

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
        """Returns both sides of a trial in one process, which hides nothing and is not recorded."""
        first, second = cls.__new__(cls), cls.__new__(cls)
        first._raw, second._raw = _native.Meeting.on_loopback()
        first._identity_file = second._identity_file = None
        return first, second

    @property
    def address(self) -> str | None:
        """Where this party listens, with the port that the system chose if it was given 0."""
        return self._raw.address()


class TrainedModel:
    """A classifier from `train`. It predicts in the clear, and `pozzolan.compile` takes it.

    Attributes:
        onnx_bytes: The model as an ONNX file.
        epsilon: What the labels' holder has spent in all, by the end of this training.
    """

    def __init__(self, onnx_bytes: bytes, epsilon: float) -> None:
        self.onnx_bytes = onnx_bytes
        self.epsilon = epsilon
        self._onnx = _native.Onnx(onnx_bytes)

    def predict(self, X: Any) -> Any:
        """Returns each row's class, from 0."""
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
        """Writes the ONNX file. A file that exists is replaced only by `force`."""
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
            "maxpool:2", "avgpool:2", "mean" or "embedding:TOKENS:WIDTH". With none it is logistic
            regression.
        ids: An id for each row. The parties test privately that theirs are equal, row for row.
        epochs: How many times to go over the rows.
        batch: The most rows in a step. Larger batches have less noise for each row.
        learning_rate: The size of the first step. The default suits the size of the network.
        seed: The seed of the first weights.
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
    """Lets the peer `train` on these labels, and returns the epsilon that is then spent in all.

    `epsilon` is the total that the labels may ever reveal, and a run spends all that is left of it.
    That is recorded under the party's identity, so a second run needs a larger `epsilon`.

    Args:
        y: Each row's class, counted from 0.
        meeting: How to reach the peer.
        epsilon: The budget of differential privacy, over all runs.
        delta: Its chance of failing. The default is the power of ten below a tenth of `1 / len(y)`.
        classes: How many classes there could be. It is public, so it is not read from the labels.
        ids: An id for each row, as in `train`.
        ledger: A file to record the budget in, for the labels of other people.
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
