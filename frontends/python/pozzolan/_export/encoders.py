"""Exporting categories: which numbers can be categories, and a converter for `OrdinalEncoder`.

The converter takes each category's code from the encoder itself. skl2onnx's own gives a missing
value an ordinary code, drops an `unknown_value` of 0, and gives -1 to a category that the encoder
would refuse.
"""

from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from skl2onnx.common.data_types import StringTensorType

from ..errors import ExportError

_ML = "ai.onnx.ml"
# From here on, neighbouring integers round to the same 32-bit float.
_INEXACT = 2**24


def check_categories(columns: Iterable[Iterable[Any]]) -> None:
    """Refuses a numeric category that the export could not tell from an unknown one next to it."""
    for categories in columns:
        for category in categories:
            if isinstance(category, Real) and abs(float(category)) >= _INEXACT:
                raise ExportError(
                    f"the category {category} is too large for an export's 32-bit floats to tell "
                    "from its neighbours: make its column text, with astype(str), and fit again"
                )


class _Graph:
    """The graph that skl2onnx is building. Each method returns the name of what it adds."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope = scope
        self._container = container

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name: str = self._scope.get_unique_variable_name(operator)
        self._container.add_node(operator, list(inputs), name, name=name, **attributes)
        return name

    def column(self, table: str, position: int) -> str:
        index = self._scope.get_unique_variable_name("position")
        self._container.add_initializer(index, TensorProto.INT64, [1], [position])
        return self.node("Gather", table, index, axis=1)

    def lookup(self, column: str, keys: list[Any], **values: Any) -> str:
        kind = "keys_strings" if isinstance(keys[0], str) else "keys_floats"
        values[kind] = keys
        return self.node("LabelEncoder", column, op_domain=_ML, op_version=2, **values)

    def refuse_unknown(self, codes: str, column: str, keys: list[Any]) -> str:
        """Passes some codes on, unless the column's value is none of the keys.

        A one-hot encoder is the only operator of ONNX that can refuse a value.
        """
        if not isinstance(keys[0], str):
            # A one-hot encoder would truncate a real.
            column = self.lookup(column, keys, values_int64s=[1] * len(keys), default_int64=0)
        known = {"cats_strings": keys} if isinstance(keys[0], str) else {"cats_int64s": [1]}
        hot = self.node("OneHotEncoder", column, op_domain=_ML, zeros=0, **known)
        return self.column(self.node("Concat", codes, self.node("Flatten", hot), axis=1), 0)


def convert_ordinal_encoder(scope: Any, operator: Any, container: Any) -> None:
    """Adds an encoder's nodes. In its categories, the empty text must stand for a missing one."""
    encoder = operator.raw_operator
    graph = _Graph(scope, container)
    is_strict = encoder.handle_unknown == "error"
    unknown = np.nan if is_strict else float(encoder.unknown_value)
    columns = _columns(graph, operator.inputs)
    results = []
    for (column, is_text), categories, codes in zip(
        columns, encoder.categories_, _codes(encoder).T, strict=True
    ):
        keys = [str(key) if is_text else float(key) for key in categories]
        values = codes[: len(keys)].tolist()
        if is_text and not is_strict and "" not in keys:
            keys.append("")
            values.append(unknown)
        result = graph.lookup(column, keys, values_floats=values, default_float=unknown)
        results.append(graph.refuse_unknown(result, column, keys) if is_strict else result)
    kind = TensorProto.FLOAT if np.issubdtype(encoder.dtype, np.floating) else TensorProto.INT64
    joined = graph.node("Concat", *results, axis=1)
    name = scope.get_unique_operator_name("Cast")
    container.add_node("Cast", joined, operator.output_full_names, name=name, to=kind)


def _columns(graph: _Graph, inputs: Any) -> Iterator[tuple[str, bool]]:
    """Yields each column of some tables as texts or as floats, and whether it has texts."""
    for table in inputs:
        is_text = isinstance(table.type, StringTensorType)
        width = table.get_second_dimension()
        for position in range(width):
            column = table.onnx_name if width == 1 else graph.column(table.onnx_name, position)
            yield column if is_text else graph.node("Cast", column, to=TensorProto.FLOAT), is_text


def _codes(encoder: Any) -> NDArray[np.float64]:
    """Returns a table whose row `i` has the code of each column's category `i`."""
    most = max(len(categories) for categories in encoder.categories_)
    cells = np.empty((most, len(encoder.categories_)), object)
    for position, categories in enumerate(encoder.categories_):
        cells[:, position] = np.resize(categories, most)
    return np.asarray(encoder.transform(cells), np.float64)
