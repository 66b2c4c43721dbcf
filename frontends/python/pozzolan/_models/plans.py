"""A compiled model, and the part of it that goes to a client."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._explanation import Explanation
from .._files import EvaluationKey, PathLike, Query, Reply, SecretKey, Source, Stored
from ..errors import InputError
from .outputs import Method, Outputs
from .predictor import Predictor, Terms
from .tables import Table


class ModelClientPlan(Stored):
    """All that a client needs of a model: its `client.plan`, which has no weights.

    Each step takes keys, queries and replies as objects, as bytes or as paths.

    >>> server = pozzolan.compile(classifier, X_train)
    >>> client = pozzolan.load(server.client_plan.to_bytes())
    >>> client.keygen().save("secret.key")
    >>> pozzolan.load("secret.key").evaluation_key().save("evaluation.key")
    >>> client.encrypt(X_test, "secret.key").save("query")
    >>> reply = server.evaluate("query", "evaluation.key").to_bytes()
    >>> client.decrypt(reply, "secret.key", method="predict_proba", index=X_test.index).shape
    (143, 2)
    """

    def __init__(self, source: "Source | Terms") -> None:
        self._terms = source if isinstance(source, Terms) else Terms(_native.ModelClient(source))

    def explain(self) -> Explanation:
        """Returns what the plan guarantees, reveals and costs."""
        return Explanation(**self._terms.raw.explain())

    def keygen(self) -> SecretKey:
        """Makes a secret key. Its `evaluation_key` method makes the key for the server."""
        return SecretKey(self._terms.raw.keygen())

    def encrypt(self, X: Any, secret_key: SecretKey | Source) -> Query:
        """Encrypts any number of rows. A row that the plan does not accept raises a `RowError`."""
        table = self._terms.read(X)
        with table.locating():
            return Query(self._terms.raw.encrypt(SecretKey._of(secret_key)._raw, table.rows))

    def decrypt(
        self,
        reply: Reply | Source,
        secret_key: SecretKey | Source,
        *,
        method: Method = "predict",
        index: Any = None,
        keep_going: bool = False,
    ) -> Any:
        """Returns the results in a reply, which may be shown to anyone.

        Args:
            reply: What the server's `evaluate` gave.
            secret_key: The key that encrypted the query.
            method: The estimator's method whose result is wanted.
            index: The rows' pandas index, which never goes to the server.
            keep_going: Whether a row that fails the range check gets NaN or None, with a warning,
                in place of raising a `RowError`.
        """
        self._terms.outputs.require(method)
        key = SecretKey._of(secret_key)
        answers = self._terms.raw.decrypt(key._raw, Reply._of(reply).to_bytes())
        answered = len(answers["columns"][0]) if answers["columns"] else 0
        count = answered + len(answers["refused"]) + len(answers["undecided"])
        if index is not None:
            import pandas as pd

            index = index if isinstance(index, pd.Index) else pd.Index(index)
            if len(index) != count:
                raise InputError(f"the index has {len(index)} labels, and the reply {count} rows")
        table = Table(np.empty((count, 0)), index, [])
        return self._terms.finish(answers, table, method, keep_going, np.arange(count))

    def to_bytes(self) -> bytes:
        """Returns the bytes of `client.plan`."""
        return self._terms.raw.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(),), self._terms.outputs

    def __setstate__(self, outputs: Outputs) -> None:
        self._terms.outputs = outputs

    def __repr__(self) -> str:
        return f"<ModelClientPlan {self._terms.raw.fingerprint()}>"


class Model(Predictor):
    """A model that runs on encrypted rows, from `pozzolan.compile` or `pozzolan.load`.

    A `Model` contains the weights, so it stays with their owner. `predict` acts as both the client
    and the server, with keys that never leave this process. `evaluate` is the server's step alone.

    >>> from sklearn.metrics import get_scorer
    >>> model = pozzolan.compile(classifier, X_train)
    >>> model.predict(X_test).index.equals(X_test.index)
    True
    >>> get_scorer("roc_auc")(model, X_test, y_test) > 0.98
    True
    """

    def __init__(self, source: "Source | _native.ModelServer", device: str = "auto") -> None:
        is_made = isinstance(source, _native.ModelServer)
        self._raw: _native.ModelServer = source if is_made else _native.ModelServer(source, device)  # type: ignore[arg-type, assignment]
        self._device = device
        self._terms = Terms(self._raw.client())

    def _answer(self, rows: NDArray[np.float64]) -> "_native.Answers":
        return self._raw.predict(rows)

    @property
    def client_plan(self) -> ModelClientPlan:
        """The part of the model that goes to a client."""
        return ModelClientPlan(self._terms)

    def simulate(self, X: Any, *, method: Method = "predict", keep_going: bool = False) -> Any:
        """Returns the result of `method`, from running the plan's instructions on clear values.

        Nothing is encrypted, so this quickly shows how accurate a network is on a whole table.

        >>> model = pozzolan.compile(classifier, X_train)
        >>> bool((model.simulate(X_test) == classifier.predict(X_test)).all())
        True
        """
        return self._terms.ask(self._raw.simulate, X, method, keep_going)

    def explain(self) -> Explanation:
        """Returns what the plan guarantees, reveals and costs, as a table in a notebook."""
        return Explanation(**self._raw.explain())

    def evaluate(self, query: Query | Source, evaluation_key: EvaluationKey | Source) -> Reply:
        """Computes the reply to a query. This is the server's step, and needs no secret key.

        The most recent evaluation key stays loaded for the next call. A GPU keeps up to 16 keys.
        """
        key = EvaluationKey._of(evaluation_key)
        return Reply(self._raw.evaluate(Query._of(query).to_bytes(), key.to_bytes()))

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Writes `client.plan` and `server.plan`, for `pozzolan serve` and the other commands.

        Args:
            folder: The folder, which is made if it is missing.
            force: Whether to replace different plans that are already in the folder. Existing keys
                and queries may depend on those plans.
        """
        self._raw.save(folder, force)

    def to_bytes(self) -> bytes:
        """Returns the bytes of `server.plan`, which has the weights."""
        return self._raw.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(), self._device), self._terms.outputs

    def __setstate__(self, outputs: Outputs) -> None:
        self._terms.outputs = outputs

    def __repr__(self) -> str:
        schema = self._terms.schema
        return f"<Model of {schema.width} inputs and {len(schema.columns)} outputs>"
