"""Durable steps: their rate beside Restate's, and what waiting costs."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from .. import build
from ..case import Case, Scale
from ..contenders import ReverkHarness
from ..process import Process, expect, run
from ..server import Redis, private_redis
from ..targets import AT_LEAST, AT_MOST, TIMES, Target, figure, ratio
from ..waits import percentiles, waits_us

Figures = dict[str, float]

TITLES = {
    "steps-10": "Runs of 10 steps, 10 at once, synced",
    "steps-100": "Runs of 10 steps, 100 at once, synced",
    "steps-short": "Runs of 100 steps, one at a time",
    "steps-long": "Runs of 1,000 steps, one at a time",
    "steps-wake": "A message to a waiting job",
    "steps-asleep": "A million sleeping jobs",
}
FIGURES = {
    "steps_per_s": ("steps/s", "{:,.0f}"),
    "wake_p50_ms": ("wake-up, median", "{:.2f} ms"),
    "wake_p99_ms": ("wake-up, 99%", "{:.2f} ms"),
    "sleeper_bytes": ("bytes a job", "{:,.0f}"),
    "asleep_commands_per_s": ("an idle node's commands/s", "{:.1f}"),
    "asleep_cpu_percent": ("its CPU", "{:.2f}%"),
}
TABLES = [list(FIGURES)]

# The process namespace ends the server with its script.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child"]
WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]

# An idle node looks only at `schedule`, so copies there stand for the rest of the million.
COPY_SLEEPER = """
local job, due = unpack(redis.call('ZRANGE', 'schedule', 0, 0, 'WITHSCORES'))
for n = 1, ARGV[1] do
  redis.call('ZADD', 'schedule', due + math.random() * 3600, job .. ARGV[2] .. n)
end
"""


def reverk_rate(callers: int, steps: int, seconds: float, is_synced: bool) -> Figures:
    with private_redis(append_only=is_synced, options=("--appendfsync", "always")) as redis:
        command = [build.HARNESS, "steps", callers, steps, seconds]
        return {"steps_per_s": run(command, "steps_per_s", REDIS_URL=redis.url)}


def restate_rate(callers: int, steps: int, seconds: float) -> Figures:
    with tempfile.TemporaryDirectory(prefix="reverk-bench-") as directory:
        peer = ["node", build.RESTATE, directory, callers, steps, seconds]
        command = [*ISOLATED, *WITH_LOOPBACK, *peer]
        return {"steps_per_s": run(command, "steps_per_s", RESTATE_LOGGING="ERROR")}


def wake_up(jobs: int) -> Figures:
    with (
        private_redis() as redis,
        Process([build.HARNESS, "wake", jobs], REDIS_URL=redis.url) as node,
    ):
        node.finish()
        return {f"wake_{name}": ms for name, ms in percentiles(waits_us([node], jobs)).items()}


def _idle_cost(redis: Redis, seconds: float) -> Figures:
    with ReverkHarness().fleet(redis, 1) as (node,):
        time.sleep(seconds / 4)
        calls, cpu = redis.calls(), node.cpu_seconds()
        time.sleep(seconds)
        return {
            "asleep_commands_per_s": (redis.calls() - calls - Counter(info=1)).total() / seconds,
            "asleep_cpu_percent": (node.cpu_seconds() - cpu) / seconds * 100,
        }


def asleep(real_jobs: int, seconds: float) -> Figures:
    with private_redis() as redis:
        run([build.HARNESS, "nap", 1], REDIS_URL=redis.url)
        before = redis.used_bytes()
        run([build.HARNESS, "nap", real_jobs], REDIS_URL=redis.url)
        sleeper_bytes = (redis.used_bytes() - before) / real_jobs
        for part in range(99):
            redis.call("EVAL", COPY_SLEEPER, 0, real_jobs, f" {part} ")
        expect("sleeping jobs", redis.call("ZCARD", "schedule"), 100 * real_jobs + 1)
        return {"sleeper_bytes": sleeper_bytes} | _idle_cost(redis, seconds)


def one_asleep(seconds: float) -> Figures:
    with private_redis() as redis:
        run([build.HARNESS, "nap", 1], REDIS_URL=redis.url)
        return _idle_cost(redis, seconds)


def cases(scale: Scale) -> Iterator[Case]:
    for callers in (10, 100):
        name = f"steps-{callers}"
        yield Case(name, "reverk", partial(reverk_rate, callers, 10, 1.5 * scale.factor, True))
        peer = partial(restate_rate, callers, 10, 3 * scale.factor)
        yield Case(name, "restate", peer, (build.restate,), first_round_only=True)
    for name, steps in (("steps-short", 100), ("steps-long", 1000)):
        yield Case(name, "reverk", partial(reverk_rate, 1, steps, 0.7 * scale.factor, False))
    yield Case("steps-wake", "reverk", partial(wake_up, scale(200)), first_round_only=True)
    measure = partial(asleep, scale(10_000), 4 * scale.factor)
    yield Case("steps-asleep", "reverk", measure, first_round_only=True)
    yield Case("steps-asleep", "one", partial(one_asleep, 4 * scale.factor), first_round_only=True)


def _times(case: str, other: str) -> Callable[[dict[str, Figures]], float]:
    times: Callable[[dict[str, Figures]], float] = ratio(
        figure(case, "steps_per_s"), figure(other, "steps_per_s")
    )
    return times


TARGETS = [
    Target("Steps at 10 runs at once, against Restate",
           _times("steps-10/reverk", "steps-10/restate"), AT_LEAST, 10, TIMES),
    Target("Steps at 100 runs at once, against Restate",
           _times("steps-100/reverk", "steps-100/restate"), AT_LEAST, 10, TIMES),
    Target("Steps in runs of 1,000, against runs of 100",
           _times("steps-long/reverk", "steps-short/reverk"), AT_LEAST, 1, TIMES),
    Target("An idle node's commands beside a million sleeping jobs, against one",
           ratio(figure("steps-asleep/reverk", "asleep_commands_per_s"),
                 figure("steps-asleep/one", "asleep_commands_per_s")), AT_MOST, 1.1, TIMES),
    Target("A message wakes its job, median",
           figure("steps-wake/reverk", "wake_p50_ms"), AT_MOST, 5, "{:.2f} ms"),
]  # fmt: skip
