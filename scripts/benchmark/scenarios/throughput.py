"""Measurements in jobs a second: draining, enqueueing and moving due jobs."""

from functools import partial

from .. import backlog, build, floors
from ..case import Case
from ..contenders import BullMq, Chasqui, ReleasedExample, ReverkExample
from ..process import expect, run
from ..progress import drain, follow
from ..server import private_redis
from ..targets import AT_LEAST, AT_MOST, MIB, TIMES, Target, figure, rate, ratio

TITLES = {
    "drain": "No-op jobs",
    "10kb": "10 KB payloads",
    "aof": "Append-only file on",
    "enqueue": "Single enqueue",
    "producers": "Single enqueue, 32 threads",
    "bulk": "Bulk enqueue",
    "due": "Due jobs moved to their queues",
}
FIGURES = {
    "jobs_per_s": ("jobs/s", "{:,.0f}"),
    "redis_us_per_enqueue": ("Redis CPU to enqueue", "{:,.1f} µs"),
    "redis_us_per_job": ("Redis CPU to run", "{:,.1f} µs"),
    "peak_mib": ("worker's memory", "{:,.1f} MiB"),
}
TABLES = [["jobs_per_s", "redis_us_per_enqueue", "redis_us_per_job", "peak_mib"]]

BACKLOG = 400_000


def enqueue(command, jobs):
    """The producer times itself, so its start-up is left out."""
    with private_redis() as redis:
        cpu_before = redis.cpu_seconds()
        seconds = run([*command, jobs], "seconds", REDIS_URL=redis.url)
        cpu = redis.cpu_seconds() - cpu_before
        stored = redis.call("LLEN", "queue:default") + redis.call("ZCARD", "schedule")
        expect("jobs enqueued", stored, jobs)
        return {"jobs_per_s": jobs / seconds, "redis_us_per_enqueue": cpu / jobs * 1e6}


def move_due(jobs):
    with private_redis() as redis:
        backlog.add(redis, jobs, due=True)
        # The node serves another queue, so the jobs stay where they land.
        with ReverkExample(queues=["elsewhere"]).start(redis) as node:
            stretch = follow(redis, node, jobs, lambda: redis.call("LLEN", "queue:default"))
            expect("jobs moved", redis.call("LLEN", "queue:default"), jobs)
            expect("jobs still scheduled", redis.call("ZCARD", "schedule"), 0)
            return stretch.figures()


def cases(scale):
    def drain_by(scenario, who, jobs, **options):
        return Case(scenario, who.name, partial(drain, who, scale(jobs), **options), who.needs)

    def producer(scenario, contender, command, thousands):
        return Case(scenario, contender, partial(enqueue, command, 1000 * scale(thousands)))

    yield Case("drain", "floor", partial(floors.measure, "plain", scale(BACKLOG // 5), 1), needs=())
    yield drain_by("drain", ReleasedExample(), BACKLOG)
    yield drain_by("drain", ReverkExample(), BACKLOG)
    tenfold = partial(drain, ReverkExample(), scale(10 * BACKLOG))
    yield Case("drain", "reverk-x10", tenfold, first_round_only=True)
    yield drain_by("drain", Chasqui(), BACKLOG // 2)
    yield drain_by("drain", BullMq(), 20_000)
    yield drain_by("10kb", ReverkExample(), 20_000, size=10_000)
    yield drain_by("aof", ReverkExample(), BACKLOG // 2, append_only=True)

    yield producer("enqueue", "reverk", [build.HARNESS, "enqueue", "plain", 1], 10)
    yield producer("enqueue", "reverk-delayed", [build.HARNESS, "enqueue", "delayed", 1], 5)
    yield producer("enqueue", "reverk-tracked", [build.HARNESS, "enqueue", "tracked", 1], 5)
    yield producer("enqueue", "lpush", [build.HARNESS, "lpush"], 10)
    yield producer("producers", "reverk", [build.HARNESS, "enqueue", "plain", 32], 64)
    yield producer("producers", "reverk-tracked", [build.HARNESS, "enqueue", "tracked", 32], 32)
    yield producer("bulk", "reverk", [build.HARNESS, "enqueue-all"], 500)
    yield Case("due", "reverk", partial(move_due, scale(100_000)))


_DRAIN = rate("drain/reverk")
_COSTS = [figure(f"drain/{who}", "redis_us_in_all") for who in ("reverk-x10", "reverk")]

# The allowances are for the noise between two measurements.
TARGETS = [
    Target(f"Plain jobs: rate, against release {build.RELEASE}",
           ratio(_DRAIN, rate("drain/release")), AT_LEAST, 0.95, TIMES),
    Target("Plain jobs: rate, against ChasquiMQ",
           ratio(_DRAIN, rate("drain/chasquimq")), AT_LEAST, 1.5, TIMES),
    Target("Plain jobs: CPU per job at ten times the size", ratio(*_COSTS), AT_MOST, 1.2, TIMES),
    Target("Plain jobs: worker's memory at ten times the size",
           figure("drain/reverk-x10", "peak_mib"), AT_MOST, 8, MIB),
    Target("Longest command with plain jobs", figure("drain/reverk", "stall_ms"), AT_MOST, 25, "{:.1f} ms"),
]  # fmt: skip
