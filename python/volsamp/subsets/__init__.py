"""Column subsets and landmarks."""

from volsamp.subsets.select import Selection, select_columns, select_landmarks

__all__ = ["Selection", "select_columns", "select_landmarks"]
