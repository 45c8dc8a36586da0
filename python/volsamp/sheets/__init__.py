"""Tables in CSV and xlsx files. What is read is right, or a message names the cause."""

from volsamp.sheets.names import key, matches
from volsamp.sheets.reading import Grid, read_grids
from volsamp.sheets.sheet import Sheet
from volsamp.sheets.writing import Output

__all__ = ["Grid", "Output", "Sheet", "key", "matches", "read_grids"]
