"""How long one command holds Redis when tiny jobs and the largest ones are mixed."""

from functools import partial

from .. import build
from ..case import Case
from ..contenders import ReverkExample
from ..process import run, wait_until
from ..server import private_redis
from ..targets import AT_MOST, Target, figure

TITLES = {
    "mixed-run": "Tiny and 8 MB jobs: fetched",
    "mixed-dead": "Tiny and 8 MB jobs: buried",
    "mixed-due": "Tiny and 8 MB jobs: due",
    "mixed-reap": "Tiny and 8 MB jobs: reaped",
}
FIGURES = {"stall_ms": ("longest command", "{:,.0f} ms")}
TABLES = [["stall_ms"]]
TARGETS = [
    Target(f"{title}, longest command", figure(f"{name}/reverk", "stall_ms"), AT_MOST, 100, "{:.0f} ms")
    for name, title in TITLES.items()
]

TINY, LARGE, RUNS = 500, 10, 2
JOBS = RUNS * (TINY + LARGE)


def _add_mix(redis, name="Noop", when="now"):
    """The worst order: each run of tiny jobs has the node expect more of them."""
    for jobs, size in [(TINY, 0), (LARGE, 8_000_000)] * RUNS:
        run([build.HARNESS, "fill-sized", name, jobs, size, when], REDIS_URL=redis.url)


def _plant(redis, scenario):
    """Returns the node's queues, and a count that ends at `JOBS`."""
    if scenario == "mixed-run":
        _add_mix(redis)
        return ["default"], partial(redis.counter, "stat:processed")
    if scenario == "mixed-dead":
        # The arguments do not fit the class, so each goes straight to `dead`.
        _add_mix(redis, "Sleep")
        return ["default"], partial(redis.call, "ZCARD", "dead")
    _add_mix(redis, when="later" if scenario == "mixed-due" else "now")
    if scenario == "mixed-reap":
        redis.call("RENAME", "queue:default", "inprogress:default:gone")
        redis.call("SADD", "verk:node:gone:queues", "default")
        redis.call("SADD", "verk_nodes", "gone")
    return ["elsewhere"], partial(redis.call, "LLEN", "queue:default")


def longest_stall(scenario):
    with private_redis() as redis:
        longest = redis.watch_stalls()
        queues, done = _plant(redis, scenario)
        worker = ReverkExample(queues=queues, REVERK_HEARTBEAT_MS=1500, RUST_LOG="off")
        with worker.start(redis) as node:
            wait_until("the jobs", lambda: done() == JOBS, [node], pause=0.05)
        return {"stall_ms": longest()}


def cases(scale):
    for scenario in TITLES:
        yield Case(scenario, "reverk", partial(longest_stall, scenario), first_round_only=True)
