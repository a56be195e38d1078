"""What reverk must achieve, judged on the medians of one run."""

import operator
from dataclasses import dataclass

from .contenders import PEERS

AT_LEAST, AT_MOST = "at least", "at most"
COMPARE = {AT_LEAST: operator.ge, AT_MOST: operator.le}


@dataclass
class Verdict:
    what: str
    target: str
    measured: str
    met: bool


def _figure(case, name):
    return lambda medians: medians[case][name]


def _rate(case):
    return _figure(case, "jobs_per_s")


def _best_peer(best, scenario, name):
    return lambda medians: best(medians[f"{scenario}/{peer.name}"][name] for peer in PEERS)


def _ratio(above, below):
    return lambda medians: above(medians) / below(medians)


_DRAIN = _rate("drain/reverk")
_PICK_UP = _figure("pickup/reverk", "p50_ms")
_MEMORY = _figure("drain/reverk", "peak_mib")
_MEMORY_AT_TEN_TIMES = _figure("backlog/reverk", "peak_mib")
_TIMES, _SHARE, _PERCENT, _MIB = "{:.2f}×", "{:.1%}", "{:.2f}%", "{:.1f} MiB"

# What, its value, the bound, and how both are written.
TARGETS = [
    ("Drain, against the fastest peer",
     _ratio(_DRAIN, _best_peer(max, "drain", "jobs_per_s")), AT_LEAST, 10, _TIMES),
    ("Drain, against the per-job ceiling",
     _ratio(_DRAIN, _rate("drain/ceiling")), AT_LEAST, 0.6, _SHARE),
    ("Ten times the backlog, against the drain",
     _ratio(_rate("backlog/reverk"), _DRAIN), AT_LEAST, 0.9, _SHARE),
    ("200 threads, against the drain",
     _ratio(_rate("threads/reverk"), _DRAIN), AT_LEAST, 0.5, _SHARE),
    ("20 queues, against the drain",
     _ratio(_rate("queues/reverk"), _DRAIN), AT_LEAST, 0.5, _SHARE),
    ("Threads busy over a 2 ms link",
     _figure("link/reverk", "busy_percent"), AT_LEAST, 95, _PERCENT),
    ("Pick-up p50, against bare BRPOP",
     _ratio(_PICK_UP, _figure("pickup/brpop", "p50_ms")), AT_MOST, 2.5, _TIMES),
    ("Pick-up p50, against the fastest peer",
     _ratio(_PICK_UP, _best_peer(min, "pickup", "p50_ms")), AT_MOST, 1, _TIMES),
    ("An idle node's Redis commands",
     _figure("idle/reverk", "commands_per_s"), AT_MOST, 25, "{:.1f}/s"),
    ("An idle node's CPU, of one core",
     _figure("idle/reverk", "node_cpu_percent"), AT_MOST, 0.5, _PERCENT),
    ("Redis CPU under 50 idle nodes, of one core",
     _figure("herd/reverk", "redis_cpu_percent"), AT_MOST, 25, _PERCENT),
    # The allowance is for setting up the connection.
    ("Round trips per single enqueue",
     _figure("enqueue/reverk", "reads_per_job"), AT_MOST, 1.01, "{:.2f}"),
    ("Single enqueue, against bare LPUSH",
     _ratio(_rate("enqueue/reverk"), _rate("enqueue/lpush")), AT_LEAST, 0.7, _SHARE),
    ("Bulk enqueue, against Sidekiq",
     _ratio(_rate("bulk/reverk"), _rate("bulk/sidekiq")), AT_LEAST, 4, _TIMES),
    ("Due jobs moved", _rate("due/reverk"), AT_LEAST, 50_000, "{:,.0f}/s"),
    ("Peak memory while draining", _MEMORY, AT_MOST, 12, _MIB),
    ("Peak memory at ten times the backlog", _MEMORY_AT_TEN_TIMES, AT_MOST, 12, _MIB),
    ("Memory added by ten times the backlog",
     lambda medians: _MEMORY_AT_TEN_TIMES(medians) - _MEMORY(medians), AT_MOST, 1, _MIB),
    ("Prefetched slow jobs reach an idle peer",
     _figure("handover/reverk", "hand_over_ms"), AT_MOST, 1000, "{:,.0f} ms"),
]  # fmt: skip


def judge(medians):
    """A verdict on each target for which the run took every measurement."""
    for what, value_of, side, bound, form in TARGETS:
        try:
            value = value_of(medians)
        except KeyError:
            continue
        target = f"{side} {form.format(bound)}"
        yield Verdict(what, target, form.format(value), COMPARE[side](value, bound))
