"""What nodes cost while they have nothing to do."""

import time
from collections import Counter
from functools import partial

from ..case import Case
from ..contenders import LIFETIME_SECONDS, ReverkHarness
from ..server import private_redis
from ..targets import AT_MOST, PERCENT, Target, figure

TITLES = {"idle": "An idle node"}
FIGURES = {
    "commands_per_s": ("commands/s", "{:,.1f}"),
    "node_cpu_percent": ("node CPU", "{:.2f}%"),
    "threads": ("threads", "{:,.0f}"),
    "connections": ("connections", "{:,.0f}"),
}
TABLES = [list(FIGURES)]


def _watch(redis, fleet, seconds):
    # A reaper starts only after one lifetime, and its commands count too.
    time.sleep(seconds)
    calls_before, cpu_before, started = redis.calls(), fleet[0].cpu_seconds(), time.monotonic()
    time.sleep(seconds)
    calls = redis.calls() - calls_before - Counter(info=1)
    cpu, seconds = fleet[0].cpu_seconds() - cpu_before, time.monotonic() - started
    for node in fleet:
        node.check_running()
    own_connection = 1
    return {
        "commands_per_s": calls.total() / seconds / len(fleet),
        "node_cpu_percent": cpu / seconds * 100,
        "threads": fleet[0].threads(),
        "connections": (redis.clients("connected") - own_connection) / len(fleet),
    }


def idle(nodes, seconds):
    with private_redis() as redis, ReverkHarness().fleet(redis, nodes) as fleet:
        return _watch(redis, fleet, seconds)


def cases(scale):
    measure = partial(idle, 1, scale(LIFETIME_SECONDS))
    yield Case("idle", "reverk", measure, first_round_only=True, mostly_waits=True)


TARGETS = [
    Target("An idle node's Redis commands",
           figure("idle/reverk", "commands_per_s"), AT_MOST, 8, "{:.1f}/s"),
    Target("An idle node's CPU, of one core",
           figure("idle/reverk", "node_cpu_percent"), AT_MOST, 0.5, PERCENT),
]  # fmt: skip
