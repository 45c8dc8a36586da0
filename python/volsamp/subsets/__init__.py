"""Column subsets, landmarks and compressed samples."""

from volsamp.subsets.compression import Compression, compress
from volsamp.subsets.select import Selection, select_columns, select_landmarks

__all__ = ["Compression", "Selection", "compress", "select_columns", "select_landmarks"]
