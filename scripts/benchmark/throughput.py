"""Measurements in jobs a second: draining, enqueueing and moving due jobs."""

import time
from dataclasses import dataclass

from . import backlog, build
from .contenders import ReverkExample
from .process import DEADLINE_SECONDS, BenchError, expect, run, wait_until
from .server import private_redis


@dataclass
class Stretch:
    """From the first sight of progress to the last job, which leaves start-up out."""

    jobs: int
    seconds: float
    redis_cpu_seconds: float

    def figures(self):
        return {
            "jobs_per_s": self.jobs / self.seconds,
            "redis_us_per_job": self.redis_cpu_seconds / self.jobs * 1e6,
            "seconds": self.seconds,
        }


def follow(redis, worker, jobs, progress):
    """Watches `progress()` climb to `jobs`, with few polls until the end is near."""
    wait_until("the first job", progress, [worker], pause=0.001)
    cpu_before = redis.cpu_seconds()
    first = done = progress()
    started = now = time.monotonic()
    if first > jobs / 2:
        raise BenchError(f"{first} of {jobs} jobs were done before the timing began")
    while done < jobs:
        worker.check_running()
        if now - started > DEADLINE_SECONDS:
            raise BenchError(f"only {done} of {jobs} jobs were done in time")
        seconds_left = (jobs - done) * (now - started) / max(1, done - first)
        time.sleep(min(0.05, max(0.001, seconds_left / 4)))
        done, now = progress(), time.monotonic()
    return Stretch(jobs - first, now - started, redis.cpu_seconds() - cpu_before)


def drain(contender, jobs, size=0, append_only=False):
    with private_redis(append_only) as redis:
        contender.load(redis, jobs, size)
        with contender.start(redis, jobs) as worker:
            stretch = follow(redis, worker, jobs, lambda: contender.finished(redis, jobs))
            contender.verify(redis, worker, jobs)
            return stretch.figures() | {"peak_mib": worker.peak_mib()}


def ceiling(command, jobs):
    """The rate that Redis would reach with a core to itself and clients that cost nothing."""
    with private_redis() as redis:
        backlog.add(redis, jobs)
        cpu_before = redis.cpu_seconds()
        moved = run([build.HARNESS, command], "moved", REDIS_URL=redis.url)
        cpu = redis.cpu_seconds() - cpu_before
        expect("jobs moved", moved, jobs)
        expect("lists that still hold jobs", redis.call("KEYS", "*:default*"), [])
        return Stretch(jobs, cpu, cpu).figures()


def enqueue(command, jobs):
    """The producer times itself, so its start-up is left out."""
    with private_redis() as redis:
        cpu_before, reads_before = redis.cpu_seconds(), redis.stat("total_reads_processed")
        seconds = run([*command, jobs], "seconds", REDIS_URL=redis.url)
        cpu = redis.cpu_seconds() - cpu_before
        # Redis reads from the socket at least once in every round trip.
        reads = redis.stat("total_reads_processed") - reads_before
        expect("jobs enqueued", redis.call("LLEN", "queue:default"), jobs)
        return Stretch(jobs, seconds, cpu).figures() | {"reads_per_job": reads / jobs}


def move_due(jobs):
    with private_redis() as redis:
        backlog.add(redis, jobs, due=True)
        # The node serves another queue, so the jobs stay where they land.
        with ReverkExample(queues=["elsewhere"]).start(redis) as node:
            stretch = follow(redis, node, jobs, lambda: redis.call("LLEN", "queue:default"))
            expect("jobs moved", redis.call("LLEN", "queue:default"), jobs)
            expect("jobs still scheduled", redis.call("ZCARD", "schedule"), 0)
            return stretch.figures()
