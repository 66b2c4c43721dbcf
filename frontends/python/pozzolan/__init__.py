"""Computing on encrypted data, with the right answer or a clear refusal.

There are four ways to use the package. `compile` makes a trained model run on encrypted rows:

>>> import numpy as np, pozzolan
>>> from sklearn.linear_model import LogisticRegression
>>> X, y = np.array([[0.0], [1.0], [4.0], [5.0]]), ["small", "small", "large", "large"]
>>> model = pozzolan.compile(LogisticRegression().fit(X, y), X)
>>> model.predict([[0.5], [6.0]]).tolist()
['small', 'large']

`program` does the same for a function of arrays. A `VectorKey` or an `IntegerKey` encrypts eager
values, which need no plan, since each operation runs immediately. `train` learns a model from
labels that another party keeps private.
"""

import os

from . import _native, errors
from ._eager.integers import EncryptedIntegers, IntegerEvaluationKey, IntegerKey
from ._eager.vector_keys import SharingBudget, VectorEvaluationKey, VectorKey
from ._eager.vectors import EncryptedVector
from ._explanation import Explanation
from ._files import EvaluationKey, PublicKey, Query, Reply, SecretKey
from ._loading import load
from ._models.client import Client
from ._models.compiling import compile
from ._models.plans import Model, ModelClientPlan
from ._options import devices
from ._programs.columns import Column, Condition
from ._programs.costs import Cost, CostModel
from ._programs.functions import (
    apply,
    assume_range,
    average_pool,
    conv2d,
    gelu,
    lookup,
    max_pool,
    relu,
    sigmoid,
)
from ._programs.parts import Part
from ._programs.plans import ClientPlan, Plan
from ._programs.reports import Divergence, NodeProfile, Profile
from ._programs.tables import EncryptedTable, Field, Table
from ._programs.tensor import Tensor
from ._programs.tracing import Clear, Encrypted, Program, program
from ._progress import show_progress
from ._training import Certificate, Identity, Meeting, TrainedModel, serve_labels, train
from .errors import Error

__version__ = _native.VERSION

__all__ = [
    "Certificate",
    "Clear",
    "Client",
    "ClientPlan",
    "Column",
    "Condition",
    "Cost",
    "CostModel",
    "Divergence",
    "Encrypted",
    "EncryptedIntegers",
    "EncryptedTable",
    "EncryptedVector",
    "Error",
    "EvaluationKey",
    "Explanation",
    "Field",
    "Identity",
    "IntegerEvaluationKey",
    "IntegerKey",
    "Meeting",
    "Model",
    "ModelClientPlan",
    "NodeProfile",
    "Part",
    "Plan",
    "Profile",
    "Program",
    "PublicKey",
    "Query",
    "Reply",
    "SecretKey",
    "SharingBudget",
    "Table",
    "Tensor",
    "TrainedModel",
    "VectorEvaluationKey",
    "VectorKey",
    "apply",
    "assume_range",
    "average_pool",
    "compile",
    "conv2d",
    "devices",
    "errors",
    "gelu",
    "load",
    "lookup",
    "max_pool",
    "program",
    "relu",
    "serve_labels",
    "show_progress",
    "sigmoid",
    "train",
]

os.register_at_fork(before=SecretKey._share_budgets, after_in_child=_native.after_fork)
