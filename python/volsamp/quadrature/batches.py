"""How `integrate` spends its evaluations: each plan yields batches of nodes, and is sent their values."""

import dataclasses
from collections.abc import Generator

import numpy as np

from volsamp._base.types import Array
from volsamp.quadrature.inputs import Inputs
from volsamp.quadrature.nodes import MOST_PLACED
from volsamp.quadrature.result import Integral
from volsamp.quadrature.rule import QuadratureRule
from volsamp.quadrature.runs import Runs

# At its end, a plan returns a rule on all its nodes, and their values.
Plan = Generator[Array, Array, tuple[QuadratureRule, Array]]

# The first batch is this share of a rule, if that is so many nodes. It only shows whether there is a peak.
_PILOT_SHARE = 3
_LEAST_PILOT = 8
_PEAK_BATCHES = 4
# With a tolerance, the first rule has a base and so many nodes for each axis.
# Each later one is larger by a factor.
_FIRST_NODES = 16
_FIRST_PER_AXIS = 4
_GROWTH = 1.6


def at_once(rule: QuadratureRule) -> Plan:
    return rule, (yield rule.nodes)


def _on(rule: QuadratureRule, nodes: Array) -> QuadratureRule:
    """A rule whose kernel is fitted, and whose weights are not needed, on other nodes."""
    return dataclasses.replace(rule, nodes=nodes, weights=np.zeros(len(nodes)))


def with_pilot(rule: QuadratureRule, inputs: Inputs, rng: np.random.Generator) -> Plan:
    """The rule's own nodes, unless the first of them show a peak, which the rest are then spent on."""
    size = len(rule.nodes)
    if not _PILOT_SHARE * _LEAST_PILOT <= size <= MOST_PLACED:
        return (yield from at_once(rule))
    step = size // _PILOT_SHARE
    values = yield rule.nodes[:step]
    if not values.any():
        values = np.concatenate([values, (yield rule.nodes[step : 2 * step])])
    nodes = rule.nodes[: len(values)]
    if not Runs(inputs, nodes, values).is_peaked:
        return rule, np.concatenate([values, (yield rule.nodes[len(values) :])])
    for batch in np.array_split(np.arange(size - len(nodes)), _PEAK_BATCHES):
        added = Runs(inputs, nodes, values).next_nodes(len(batch), nodes[:0], rng)
        nodes = np.vstack([nodes, added])
        values = np.concatenate([values, (yield added)])
    return _on(rule, nodes), values


def first_size(dim: int, most: int) -> int:
    return min(most, _FIRST_NODES + _FIRST_PER_AXIS * dim)


def meets(result: Integral, rtol: float, atol: float) -> bool:
    """Whether the 95% interval of every output is within the tolerance."""
    if result.std_error is None:
        return False
    low, high = result.interval()
    half_width = np.maximum(high - result.value, result.value - low)
    return bool(np.all(half_width <= np.maximum(atol, rtol * np.abs(result.value))))


def to_tolerance(rule: QuadratureRule, most: int, rtol: float, atol: float, rng: np.random.Generator) -> Plan:
    """Grows a first rule until the tolerance is met, or it has `most` nodes."""
    values = yield rule.nodes
    while len(values) < most and not meets(result := rule.estimate(values), rtol, atol):
        count = min(int(_GROWTH * len(values)), most) - len(values)
        if rule.kernel is None:
            rule = _on(rule, np.vstack([rule.nodes, result.next_nodes(count, rng=rng)]))
        else:
            rule = rule.extend(count, rng)
        values = np.concatenate([values, (yield rule.nodes[len(values) :])])
    return rule, values
