"""Data with named columns, from any data frame library."""

from collections.abc import Mapping
from typing import Any


def is_table(value: Any) -> bool:
    """Whether data come with column names."""
    is_records = isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)
    return is_records or isinstance(value, Mapping) or hasattr(value, "columns")


def as_table(value: Any, name: str) -> Any:
    """A pandas DataFrame whose column names are all different."""
    import pandas as pd

    if not isinstance(value, pd.DataFrame):
        value = _from_other_frame(value) if hasattr(value, "columns") else pd.DataFrame(value)
    if value.columns.has_duplicates:
        raise ValueError(f"{name} has two columns named {value.columns[value.columns.duplicated()][0]!r}")
    return value


def _from_other_frame(value: Any) -> Any:
    """Column by column, since a whole conversion needs pyarrow."""
    import narwhals
    import pandas as pd

    frame = narwhals.from_native(value, eager_only=True)
    columns: dict[str, Any] = {}
    for column in frame.iter_columns():
        is_category = column.dtype in (narwhals.Categorical, narwhals.Enum)
        columns[column.name] = pd.Categorical(column.to_list()) if is_category else column.to_numpy()
    return pd.DataFrame(columns)
