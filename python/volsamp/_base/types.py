"""Type names shared across the package."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = "int | np.integer | np.random.SeedSequence | np.random.Generator | None"
Function: TypeAlias = Callable[[Array], Any]

EPS = float(np.finfo(float).eps)
TINY = float(np.finfo(float).tiny)
