"""What a fleet costs Redis while jobs arrive one by one."""

import time
from functools import partial

from ..case import Case
from ..contenders import BARE_BLMOVE, LIFETIME_SECONDS, ReverkHarness
from ..server import private_redis
from ..targets import AT_MOST, TIMES, Target, figure, ratio
from ..waits import percentiles, waits_us

# Nodes, jobs a second, and how many times the baseline's Redis CPU reverk may take.
LOADS = [(10, 2000, 1.5), (50, 500, 1.5), (200, 200, 2)]

TITLES = {f"steady{nodes}": f"{nodes} nodes, {rate:,} jobs a second" for nodes, rate, _ in LOADS}
FIGURES = {
    "redis_us_per_steady_job": ("Redis CPU per job", "{:,.0f} µs"),
    "redis_cpu_percent": ("of one core", "{:.1f}%"),
    "p50_ms": ("pick-up p50", "{:.2f} ms"),
    "p99_ms": ("pick-up p99", "{:.2f} ms"),
}
TABLES = [list(FIGURES)]


def steady(contender, nodes, jobs_per_s, jobs, settle_seconds):
    with private_redis() as redis, contender.fleet(redis, nodes) as fleet:
        time.sleep(settle_seconds)
        cpu_before, started = redis.cpu_seconds(), time.monotonic()
        contender.trickle(redis, jobs, mean_gap_us=1_000_000 // jobs_per_s)
        cpu, seconds = redis.cpu_seconds() - cpu_before, time.monotonic() - started
        waits = waits_us(fleet, jobs)
        contender.verify_acknowledged(redis, jobs)
        costs = {"redis_us_per_steady_job": cpu / jobs * 1e6, "redis_cpu_percent": cpu / seconds * 100}
        return costs | percentiles(waits)


def cases(scale):
    for nodes, jobs_per_s, _ in LOADS:
        # A reaper starts only after one lifetime, and its work counts too.
        for who, settle_seconds in (ReverkHarness(), LIFETIME_SECONDS * scale.factor), (BARE_BLMOVE, 0):
            load = scale(nodes), jobs_per_s, scale(LIFETIME_SECONDS * jobs_per_s), settle_seconds
            yield Case(f"steady{nodes}", who.name, partial(steady, who, *load))


def _cost(nodes, contender):
    return figure(f"steady{nodes}/{contender}", "redis_us_per_steady_job")


TARGETS = [
    Target(f"{TITLES[f'steady{nodes}']}: CPU, against BLMOVE and LREM",
           ratio(_cost(nodes, "reverk"), _cost(nodes, "blmove")), AT_MOST, bound, TIMES)
    for nodes, _, bound in LOADS
]  # fmt: skip
