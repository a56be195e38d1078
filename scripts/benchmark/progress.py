"""Timing a backlog as it drains."""

import time
from dataclasses import dataclass

from .process import DEADLINE_SECONDS, BenchError, wait_until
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


def _load_scripts(contender, redis, jobs=100):
    """Redis compiles a script once in its life, which is no part of what a job costs."""
    contender.load(redis, jobs, 0)
    with contender.start(redis, jobs) as worker:
        wait_until("the first jobs", lambda: contender.finished(redis, jobs) == jobs, [worker])
    wait_until("the worker's connections to close", lambda: redis.clients("connected") == 1)
    redis.call("FLUSHALL")


def drain(contender, jobs, size=0, append_only=False):
    """Enqueues a backlog and then runs it. Redis's CPU covers all of both, start-up included."""
    with private_redis(append_only) as redis:
        longest = redis.watch_stalls()
        _load_scripts(contender, redis)
        first_stall_ms = longest()
        redis.call("SLOWLOG", "RESET")
        empty_bytes, cpu_before = redis.used_bytes(), redis.cpu_seconds()
        contender.load(redis, jobs, size)
        cpu_filled, filling_stall_ms = redis.cpu_seconds(), longest()
        # The slow log keeps the commands' arguments, which are not the jobs' memory.
        redis.call("SLOWLOG", "RESET")
        filled_bytes, cpu_ready = redis.used_bytes(), redis.cpu_seconds()
        with contender.start(redis, jobs) as worker:
            stretch = follow(redis, worker, jobs, lambda: contender.finished(redis, jobs))
            cpu_drained = redis.cpu_seconds()
            figures = {
                "jobs_per_s": stretch.jobs / stretch.seconds,
                "redis_us_in_all": (cpu_filled - cpu_before + cpu_drained - cpu_ready) / jobs * 1e6,
                "redis_us_per_enqueue": (cpu_filled - cpu_before) / jobs * 1e6,
                "redis_us_per_job": (cpu_drained - cpu_ready) / jobs * 1e6,
                # Before the checks add slow commands of their own.
                "stall_ms": max(first_stall_ms, filling_stall_ms, longest()),
                "peak_mib": worker.peak_mib(),
            }
            contender.verify(redis, worker, jobs)
        redis.call("SLOWLOG", "RESET")
        return figures | {
            "waiting_bytes": (filled_bytes - empty_bytes) / jobs,
            "ended_bytes": (redis.used_bytes() - empty_bytes) / jobs,
        }
