"""The client of `pozzolan serve`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._files import PathLike, SecretKey
from .._options import count, size
from ..errors import FileError, KeyMismatchError, SecretError
from .plans import ModelClientPlan
from .predictor import Predictor, Terms


class Client(Predictor):
    """The client of a model that `pozzolan serve` runs. The server sees only encrypted rows.

    The client fetches the model's plan, and checks the plan's security and sizes. At the first
    prediction, the client makes the secret key if there is none, and uploads the evaluation key if
    the server does not have it. `pozzolan ask` uses the same keys, given the same key file.

    >>> pozzolan.compile(classifier, X_train).save("plans")
    >>> url = serve("plans")
    >>> client = pozzolan.Client(url, secret_key="my.key")
    >>> bool((client.predict(X_test) == classifier.predict(X_test)).all())
    True

    Args:
        url: The URL that the server printed. If it serves several models, add `/v1/models/NAME`.
        secret_key: The path of the secret key, or a key in memory.
        token: The token from the server's operator. The default is `$POZZOLAN_TOKEN`.
        ca_certificate: A PEM file with the only certificates to trust.
        allow_http: Whether to allow `http://` to another machine, although anyone on the network
            path can then steal the token and impersonate the server.
        max_size: The largest evaluation key or batch to accept. A plan that needs more is refused.
        wait: How many seconds to keep trying while the server is busy.
        in_flight: How many batches may be with the server at once.
    """

    def __init__(
        self,
        url: str,
        secret_key: SecretKey | PathLike,
        *,
        token: str | None = None,
        ca_certificate: PathLike | None = None,
        allow_http: bool = False,
        max_size: int | str = "2GB",
        wait: float = 600,
        in_flight: int = 2,
    ) -> None:
        self._connection: dict[str, Any] = {
            "url": url,
            "token": token or os.environ.get("POZZOLAN_TOKEN") or None,
            "ca_certificate": None if ca_certificate is None else _native.read_file(ca_certificate),
            "allow_http": allow_http,
            "max_size": size("max_size", max_size),
            "wait": wait,
            "in_flight": count("in_flight", in_flight, 1, 64),
        }
        self._remote = _native.Remote(self._connection)
        self._process = os.getpid()
        self._terms = Terms(self._remote.client())
        self._key = secret_key if isinstance(secret_key, SecretKey) else None
        self._path = None if isinstance(secret_key, SecretKey) else Path(secret_key).absolute()
        self._known_key()

    @property
    def client_plan(self) -> ModelClientPlan:
        """The client's plan, as fetched from the server. Its `explain` says what it guarantees."""
        return ModelClientPlan(self._terms)

    def forget(self) -> bool:
        """Deletes the evaluation key from the server, and returns whether it was there."""
        key = self._known_key()
        return key is not None and self._connected().forget(key._raw)

    def _answer(self, rows: NDArray[np.float64]) -> "_native.Answers":
        key = self._known_key() or self._new_key()
        return self._connected().predict(key._raw, rows)

    def _connected(self) -> _native.Remote:
        # A forked child must not read from its parent's connections.
        if self._process != os.getpid():
            self._remote, self._process = _native.Remote(self._connection), os.getpid()
        return self._remote

    def _known_key(self) -> SecretKey | None:
        """Returns the secret key if there is one, or refuses it if the server has another plan."""
        path = self._path
        if self._key is None and path is not None and path.exists() and path.stat().st_size:
            try:
                self._key = SecretKey._of(path)
            except FileError as error:
                raise FileError(f"{path} is not a secret key: {error}") from None
        plan = self._terms.raw.fingerprint()
        if self._key is not None and self._key._raw.plan() != plan:
            raise KeyMismatchError(
                f"the server's plan has changed: the secret key was made for plan "
                f"{self._key._raw.plan()}, and the server has plan {plan}; check that the URL is "
                "right, and to accept the new plan, name a new file as `secret_key`"
            )
        return self._key

    def _new_key(self) -> SecretKey:
        assert self._path is not None
        key = self.client_plan.keygen()
        try:
            key.save(self._path)
        except FileError:
            # Another process may have just made it.
            if other := self._known_key():
                return other
            raise
        self._key = key
        return key

    def __reduce__(self) -> tuple[Any, ...]:
        raise SecretError(
            "a Client is never pickled, since it has a secret key and a token: make one in each "
            "process, from the URL and the key's path"
        )

    def __repr__(self) -> str:
        return f"<Client of {self._connection['url']}>"
