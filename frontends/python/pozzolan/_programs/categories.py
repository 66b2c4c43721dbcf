"""The categories of a table's column, which are encrypted as their positions.

A plan has only numbers. So a column's name in the plan lists its categories, as in
`survey.role in ["design", "sales"]`, and a contributor needs nothing but the plan's file.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import InputError

MARK = ' in ["'
_MOST_LISTED = 8
# A name in a plan has at most 4,096 bytes, of which the table's and the column's take some.
_MOST_BYTES = 3800


def as_categories(given: Any) -> tuple[str, ...]:
    """Returns a field's categories, or refuses them. A set is refused, since it has no order."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str | set | frozenset)
    names = list(given) if is_list else []
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError("`categories` must be a list of texts; for gaps, give nullable=True")
    if (size := len(join_name("", names).encode())) > _MOST_BYTES:
        raise InputError(
            f"the list of `categories` takes {size} bytes, and the limit is {_MOST_BYTES}: "
            "shorten the texts, or number them and declare a `range` of integers"
        )
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"`categories` has {repeated!r} twice")
    return tuple(str(name) for name in names)


def join_name(column: str, categories: Sequence[str]) -> str:
    """Returns a column's name in a plan."""
    return f"{column} in {json.dumps(categories, ensure_ascii=False)}" if categories else column


def split_name(name: str) -> tuple[str, tuple[str, ...]]:
    """Returns the column and the categories that `join_name` was given."""
    column, _, rest = name.partition(MARK)
    try:
        return column, as_categories(json.loads(f'["{rest}'))
    except (RecursionError, ValueError):
        return name, ()


def describe_unknown(value: Any, categories: Sequence[str]) -> str:
    """Says that a value is none of the categories."""
    listed = ", ".join(map(repr, categories[:_MOST_LISTED]))
    more = f" and {len(categories) - _MOST_LISTED} more" if len(categories) > _MOST_LISTED else ""
    return f"{value!r} is none of the categories {listed}{more}"
