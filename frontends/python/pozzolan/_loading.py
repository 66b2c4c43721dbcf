"""Reading back whatever was saved."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _native
from ._eager.integers import EncryptedIntegers, IntegerEvaluationKey, IntegerKey
from ._eager.vector_keys import VectorEvaluationKey, VectorKey
from ._eager.vectors import EncryptedVector
from ._files import EvaluationKey, PublicKey, Query, Reply, SecretKey, Source
from ._models.plans import Model, ModelClientPlan
from ._options import check_device
from ._programs.costs import CostModel
from ._programs.plans import ClientPlan, Plan
from ._training import Certificate, Identity
from .errors import FileError

_PLAIN: dict[str, Callable[..., Any]] = {
    "Certificate": Certificate,
    "ClientPlan": ClientPlan,
    "CostModel": CostModel,
    "Encrypted": EncryptedIntegers,
    "EncryptedReply": Reply,
    "EncryptedRows": Query,
    "EncryptedValues": Query,
    "EncryptedVector": EncryptedVector,
    "Identity": Identity._load,
    "ModelClientPlan": ModelClientPlan,
    "ProgramClientKey": SecretKey._of,
    "ProgramEvaluationKey": EvaluationKey,
    "ProgramPublicKey": PublicKey,
}
_ON_A_DEVICE: dict[str, Callable[..., Any]] = {
    "ClientKey": IntegerKey._load,
    "EvaluationKey": IntegerEvaluationKey,
    "ModelServerPlan": Model,
    "Plan": Plan,
    "VectorClientKey": VectorKey._load,
    "VectorEvaluationKey": VectorEvaluationKey,
}


def load(source: Source, *, device: str = "auto") -> Any:
    """Reads a plan, a key or a ciphertext from a path or from bytes, and detects which it is.

    A folder that `Model.save` or `pozzolan compile` wrote gives its `Model`. Unlike unpickling,
    `load` runs no code from the file, so use it for whatever another party sends.

    >>> pozzolan.compile(classifier, X_train).save("plans")
    >>> pozzolan.load("plans")
    <Model ...>
    >>> pozzolan.load("plans/client.plan")
    <ModelClientPlan ...>

    Args:
        source: A path, or the bytes of a file.
        device: Where the plan or the key computes: "cpu", "gpu", "gpu:N" or "auto".
    """
    if not isinstance(source, bytes | bytearray) and Path(source).is_dir():
        source = Path(source, "server.plan")
    kind, contents, _, _ = _native.identify(source)
    if kind in _PLAIN:
        return _PLAIN[kind](source)
    if kind in _ON_A_DEVICE:
        return _ON_A_DEVICE[kind](source, device=check_device(device))
    raise FileError(f"the file holds {contents}, which only the Rust library reads")
