"""The sheet that `volsamp rule` writes.

It has the columns `run`, one for each input, `weight`, `value` and `rule`. The last holds, as JSON,
what `estimate` needs besides the nodes.
"""

import dataclasses
import json
from dataclasses import dataclass

from volsamp.quadrature.integrate import METHODS
from volsamp.sheets import Sheet

OWN_COLUMNS = ("run", "weight", "value", "rule")
FORMAT = 1
MOST_ROWS = 10**6


@dataclass(frozen=True)
class Description:
    """What the column `rule` holds."""

    inputs: dict[str, str]
    lebesgue: bool
    method: str
    nodes: int
    repeats: int

    @property
    def rows(self) -> int:
        return self.nodes * self.repeats

    def text(self) -> str:
        return json.dumps({"format": FORMAT} | dataclasses.asdict(self))

    def is_sound(self) -> bool:
        has_inputs = isinstance(self.inputs, dict) and {type(text) for text in self.inputs.values()} == {str}
        has_counts = all(type(count) is int and count > 0 for count in (self.nodes, self.repeats))
        return (
            has_inputs
            and has_counts
            and self.rows <= MOST_ROWS
            and self.method in METHODS
            and type(self.lebesgue) is bool
        )

    @classmethod
    def of(cls, sheet: Sheet) -> "Description":
        try:
            (fields,) = map(json.loads, set(map(str, sheet.cells("rule"))) - {""})
            if fields.pop("format") == FORMAT and (found := cls(**fields)).is_sound():
                return found
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        raise ValueError(
            f"{sheet.path}: the column 'rule' was edited, mixes two rules, or comes from a newer volsamp"
        )
