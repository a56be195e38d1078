"""How a target is stated, and judged on the medians of one run."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

AT_LEAST, AT_MOST = "at least", "at most"
COMPARE = {AT_LEAST: operator.ge, AT_MOST: operator.le}

TIMES, SHARE, PERCENT, MIB = "{:.2f}×", "{:.1%}", "{:.2f}%", "{:.1f} MiB"


@dataclass
class Target:
    what: str
    value_of: Callable[[dict], float]
    side: str
    bound: float
    # How the value and the bound are written.
    form: str


def figure(case, name):
    return lambda medians: medians[case][name]


def rate(case):
    return figure(case, "jobs_per_s")


def ratio(above, below):
    return lambda medians: above(medians) / below(medians) if below(medians) else math.inf


def judge(targets, medians):
    """A table row for each target for which the run took every measurement."""
    for target in targets:
        try:
            value = target.value_of(medians)
        except KeyError:
            continue
        verdict = "met" if COMPARE[target.side](value, target.bound) else "**missed**"
        written = target.form.format
        yield [target.what, f"{target.side} {written(target.bound)}", written(value), verdict]
