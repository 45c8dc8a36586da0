"""Checks of users' arguments. Each returns the clean value, or names the argument and the cause."""

import difflib
import math
import operator
from collections.abc import Collection
from typing import Any

import numpy as np

from volsamp._base.limits import require_memory
from volsamp._base.types import Array, Function, Seed


def count(value: Any, name: str, least: int = 1) -> int:
    """A whole number that is at least `least`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or np.ndim(value):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return operator.index(value)


def flag(value: Any, name: str) -> bool:
    """True or False, and nothing that merely converts to one."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def numbers(
    value: Any, name: str, *, finite: bool = True, allow_nan: bool = False, allow_complex: bool = False
) -> Array:
    """A C-ordered float64 array. It may share memory with `value`. `allow_nan` allows infinities too."""
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries: fill or drop them")
    if hasattr(value, "toarray"):
        require_memory(
            math.prod(value.shape), f"{name}, as a dense array,", "pass a kernel function on its row numbers"
        )
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        is_complex = array.dtype.kind == "c"
        if value is None or array.dtype.kind in "SUMmV" or (is_complex and not allow_complex):
            raise TypeError(f"it is {'None' if value is None else f'of type {array.dtype.name}'}")
        array = np.asarray(array, dtype=complex if is_complex else float, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must hold real numbers in a regular array, but {error}") from None
    if allow_nan:
        return array
    usable = np.isfinite(array) if finite else ~np.isnan(array)
    if not usable.all():
        where = np.unravel_index(np.argmin(usable), array.shape)
        place = f" at index {', '.join(str(i) for i in where)}" if where else ""
        raise ValueError(f"{name} holds {array[where]}{place}: replace or drop it")
    return array


def number(value: Any, name: str, above: float = -np.inf) -> float:
    """One finite number that exceeds `above`."""
    array = numbers(value, name)
    if array.size != 1:
        raise ValueError(f"{name} must be one number, not an array of shape {array.shape}")
    return float(vector(array.ravel(), name, above)[0])


def fraction(value: Any, name: str) -> float:
    """One number strictly between zero and one."""
    if not 0 < (share := number(value, name)) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value}")
    return share


def vector(value: Any, name: str, above: float = -np.inf) -> Array:
    """A fresh non-empty vector with entries that exceed `above`; a number has length one."""
    array = np.atleast_1d(numbers(value, name)).copy()
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be a number or a flat, non-empty sequence, not of shape {array.shape}")
    if array.min() <= above:
        raise ValueError(f"{name} must be greater than {above:g}, not {array.min():g}")
    return array


def weights(value: Any, name: str, size: int) -> Array:
    """One finite number for each of `size` items: none negative, and not all zero."""
    array = numbers(value, name)
    if array.shape != (size,):
        raise ValueError(
            f"{name} must hold one number for each of the {size} rows, not have shape {array.shape}"
        )
    if array.min() < 0:
        raise ValueError(f"{name} cannot be negative, but entry {array.argmin()} is {array.min():g}")
    if not array.any():
        raise ValueError(f"{name} is zero for every row")
    return array


def per_axis(**vectors: Array) -> list[Array]:
    """Vectors stretched to one length."""
    try:
        return [array.copy() for array in np.broadcast_arrays(*vectors.values())]
    except ValueError:
        sizes = " and ".join(f"{name} has {len(array)}" for name, array in vectors.items())
        raise ValueError(f"give one entry for each axis, or a single one: {sizes}") from None


def matrix(value: Any, name: str, *, allow_complex: bool = False) -> Array:
    """A non-empty two-dimensional array."""
    array = numbers(value, name, allow_complex=allow_complex)
    if array.ndim != 2 or not array.size:
        raise ValueError(f"{name} must be a non-empty 2-D array, not of shape {array.shape}")
    return array


def points(value: Any, name: str, dim: int | None = None, *, least: int = 1) -> Array:
    """Points as rows. A flat sequence is points on the line, or one point if `dim` exceeds one."""
    array = numbers(value, name)
    if array.ndim < 2:
        array = array.reshape((1, -1) if dim and dim > 1 else (-1, 1))
    if array.ndim != 2 or not array.shape[1] or len(array) < least:
        raise ValueError(f"{name} must be a non-empty (n, d) array of points, not of shape {array.shape}")
    if dim is not None and array.shape[1] != dim:
        raise ValueError(f"{name} must have {dim} column(s), one for each axis, not {array.shape[1]}")
    return array


def returned(value: Any, name: str, rows: int, *, flat: bool = False, allow_nan: bool = False) -> Array:
    """What a user's function gave for `rows` points: `(rows,)`, or `(rows, m)` unless `flat`."""
    array = numbers(value, name, allow_nan=allow_nan)
    if flat and array.shape == (rows, 1):
        return array[:, 0]
    if array.shape[:1] != (rows,) or array.ndim > 2 - flat or (rows and not array.size):
        wanted = f"({rows},)" if flat else f"({rows},) or ({rows}, m)"
        raise ValueError(f"{name} must have shape {wanted}, one row for each point, not {array.shape}")
    return array


def g_values(g: Function | None, points: Array) -> Array:
    """The values of a weight function `g`, which is one by default."""
    return np.ones(len(points)) if g is None else returned(g(points.copy()), "g(X)", len(points), flat=True)


def function(value: Any, name: str) -> Any:
    """Something that can be called."""
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {type(value).__name__}")
    return value


def option(value: Any, name: str, choices: Collection[str]) -> str:
    """One of some names."""
    if isinstance(value, str) and value in choices:
        return value
    close = difflib.get_close_matches(str(value), list(choices), 1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}{hint}")


def items(value: Any, name: str, size: int) -> Array:
    """Distinct indices below `size`, in the order given."""
    array = np.ravel([] if value is None else sorted(value) if isinstance(value, set | frozenset) else value)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integer indices, not values of type {array.dtype.name}")
    outside = array[(array < 0) | (array >= size)]
    if outside.size:
        raise ValueError(f"{name} holds {outside[0]}, but the items are numbered 0 to {size - 1}")
    if len(np.unique(array)) < len(array):
        raise ValueError(f"{name} holds an index twice")
    return array.astype(np.int64)


def generator(rng: Seed) -> np.random.Generator:
    """The generator behind an `rng` argument."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        wanted = "None, a non-negative integer, a SeedSequence or a Generator"
        raise TypeError(f"rng must be {wanted}, not {rng!r}") from None
