"""scikit-learn's methods, for whatever answers a model's rows."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._options import warn
from ..errors import InputError, ModelError, NearTieWarning, RowWarning
from .outputs import Method, Outputs
from .tables import Schema, Table, as_array, read

Answerer: TypeAlias = Callable[[NDArray[np.float64]], "_native.Answers"]

_KEEP_GOING = "pass keep_going=True to leave such rows' results empty"
_MOST_LISTED = 10


class Terms:
    """What a client's plan says of a model's rows and results."""

    def __init__(self, raw: _native.ModelClient) -> None:
        self.raw = raw
        self.schema = Schema(**raw.schema())
        self.outputs = Outputs(self.schema.columns, raw.example())

    def read(self, data: Any) -> Table:
        table = read(data, self.schema, self.outputs.row_shape)
        unrouted = self.schema.unrouted
        if unrouted and len(gaps := np.flatnonzero(np.isnan(table.rows[:, unrouted]).any(axis=1))):
            warn(
                f"{_listed(table, list(gaps))}: a value is missing, and the model's trees have no "
                "route for that, so its results may differ from those of the library that trained "
                "it; fill the gaps, or put an imputer before the trees",
                RowWarning,
            )
        return table

    def ask(self, answer: Answerer, data: Any, method: Method, keep_going: bool) -> Any:
        """Returns a method's result for some rows, which `answer` computes."""
        self.outputs.require(method)
        table = self.read(data)
        faults = self.raw.faults(table.rows) if keep_going else []
        sent = np.delete(np.arange(len(table.rows)), [row for row, _, _ in faults])
        answers: _native.Answers = {"columns": [], "near_ties": [], "undecided": [], "refused": []}
        if len(sent):
            with table.locating():
                answers = answer(table.rows[sent] if faults else table.rows)
        return self.finish(answers, table, method, keep_going, sent, faults)

    def finish(
        self,
        answers: "_native.Answers",
        table: Table,
        method: Method,
        keep_going: bool,
        sent: NDArray[np.intp],
        faults: Sequence[tuple[int, int | None, str]] = (),
    ) -> Any:
        """Puts the answers for the rows that were `sent` in their places, and tells of the rest."""
        faults = [*faults, *((int(sent[row]), None, cause) for row, cause in answers["refused"])]
        if faults:
            # A row that only shared a ciphertext with a faulty one is not the one to name.
            row, column, problem = min(faults, key=lambda fault: ("shared" in fault[2], fault[0]))
            if not keep_going:
                raise table.locate(f"{problem}; {_KEEP_GOING}", row, column)
            rows = sorted(row for row, _, _ in faults)
            first = table.locate(problem, row, column)
            warn(f"{_listed(table, rows)}: the results are empty ({first})", RowWarning)
        if undecided := sent[answers["undecided"]].tolist():
            message = "no class leads by enough, so the label is empty"
            warn(f"{_listed(table, undecided)}: {message}", NearTieWarning)
        if method == "predict" and (ties := sent[answers["near_ties"]].tolist()):
            message = "the best two scores are so near that the label may be either"
            warn(f"{_listed(table, ties)}: {message}", NearTieWarning)

        values = self.outputs.values(method, answers["columns"])
        if empty := [row for row, _, _ in faults] + undecided:
            values = _with_gaps(values, empty)
        if table.index is None:
            return values
        from .frames import with_index

        return with_index(values, table.index, self.outputs.headers(method))


class Predictor:
    """The methods of a scikit-learn estimator that has been fitted.

    Each takes an array, a list of rows or a frame. A frame's columns are matched by name, and a
    pandas frame gives a series or a frame with its index.

    A row that the plan does not accept raises a `RowError`. With `keep_going=True`, that row gets
    NaN or None instead, and a `RowWarning` names it.
    """

    _terms: Terms

    def _answer(self, rows: NDArray[np.float64]) -> "_native.Answers":
        raise NotImplementedError

    def predict(self, X: Any, *, keep_going: bool = False) -> Any:
        """Returns a classifier's labels, or another model's outputs, computed under encryption."""
        return self._terms.ask(self._answer, X, "predict", keep_going)

    def predict_proba(self, X: Any, *, keep_going: bool = False) -> Any:
        """Returns each row's probabilities, with a column for each of `classes_`."""
        return self._terms.ask(self._answer, X, "predict_proba", keep_going)

    @property
    def decision_function(self) -> Callable[..., Any]:
        """The method that returns each row's scores, for a classifier with no probabilities."""
        # scikit-learn's scorers take this method over `predict_proba` wherever it exists.
        if not self._terms.outputs.has("decision_function"):
            raise AttributeError("the model has no decision_function: use predict_proba or predict")
        return self._decision_function

    def _decision_function(self, X: Any, *, keep_going: bool = False) -> Any:
        return self._terms.ask(self._answer, X, "decision_function", keep_going)

    def score(self, X: Any, y: Any) -> float:
        """Returns a classifier's accuracy, or a regressor's mean coefficient of determination."""
        found, truth = np.asarray(self.predict(X)), as_array(y)
        if truth.size != found.size:
            raise InputError(f"`y` has the shape {truth.shape}, and the results {found.shape}")
        truth = truth.reshape(found.shape)
        if self._terms.outputs.label_type is not None:
            return float(np.mean(found == truth))
        unexplained = ((truth - found) ** 2).sum(axis=0)
        return float(np.mean(1 - unexplained / ((truth - truth.mean(axis=0)) ** 2).sum(axis=0)))

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, in the order of `predict_proba`'s columns."""
        if self._terms.outputs.classes is None:
            raise AttributeError("the model's outputs do not name its classes")
        return self._terms.outputs.classes

    @property
    def n_features_in_(self) -> int:
        """The number of values in a row."""
        return self._terms.schema.width

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names that a frame's columns are matched by."""
        if not self._terms.schema.names:
            raise AttributeError("the model's inputs have no names")
        return np.array(self._terms.schema.names, dtype=object)

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Raises a `ModelError`. It exists because scikit-learn's inspection tools require it."""
        raise ModelError("a compiled model cannot be fitted: fit the original, and compile again")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        if self._terms.outputs.label_type is None:
            return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())


def _with_gaps(values: NDArray[Any], empty: list[int]) -> NDArray[Any]:
    is_real = values.dtype.kind == "f"
    shape = (len(values) + len(empty), *values.shape[1:])
    whole = np.full(shape, np.nan if is_real else None, dtype=values.dtype if is_real else object)
    whole[np.delete(np.arange(len(whole)), empty)] = values
    return whole


def _listed(table: Table, rows: list[int]) -> str:
    labels = ", ".join(repr(table.row_label(int(row))) for row in rows[:_MOST_LISTED])
    more = f" and {len(rows) - _MOST_LISTED} more" if len(rows) > _MOST_LISTED else ""
    return f"{'row' if len(rows) == 1 else 'rows'} {labels}{more}"
