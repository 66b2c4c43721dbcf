"""Results as pandas objects. This module is imported only for rows that came from pandas."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd
from numpy.typing import NDArray


class Scores(pd.DataFrame):  # type: ignore[misc]
    """A frame that also takes NumPy's `[:, 1]`, as scikit-learn's scorers and their users write."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and len(key) == 2:
            return self.to_numpy()[key]
        return super().__getitem__(key)


def with_index(values: NDArray[Any], index: Any, columns: Sequence[Hashable]) -> Any:
    """Returns a series or a frame. An array of more axes stays as it is."""
    if values.ndim == 1:
        return pd.Series(values, index=index, copy=False)
    return Scores(values, index=index, columns=columns, copy=False) if values.ndim == 2 else values
