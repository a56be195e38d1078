"""Measurements of waiting: pick-up, the cost of idling, a slow link, and sharing slow jobs."""

import math
import statistics
import time
from contextlib import ExitStack

from . import backlog, build
from .contenders import THREADS, ReverkExample, ReverkHarness
from .process import Process, expect, wait_until
from .server import Redis, private_redis
from .throughput import follow


def _waits(workers, jobs):
    def printed():
        return [int(wait) for worker in workers for wait in worker.printed("waited")]

    wait_until(f"{jobs} jobs to run", lambda: len(printed()) >= jobs, workers)
    waits = printed()
    expect("jobs run", len(waits), jobs)
    return waits


def _percentiles(waits_us):
    ranked = sorted(waits_us)
    return {f"p{p}_ms": ranked[math.ceil(len(ranked) * p / 100) - 1] / 1000 for p in (50, 99)}


def _wait_for_nodes(redis, nodes):
    def alive():
        return [key for key in redis.call("KEYS", "verk:node:*") if not key.endswith(":queues")]

    wait_until("the nodes' heartbeats", lambda: len(alive()) == len(nodes), nodes)


def pick_up(contender, warm_up=200, jobs=200):
    with private_redis() as redis, contender.start(redis) as worker:
        contender.trickle(redis, warm_up, mean_gap_us=1000)
        _waits([worker], warm_up)
        contender.trickle(redis, jobs, mean_gap_us=10_000)
        return _percentiles(_waits([worker], warm_up + jobs)[warm_up:])


def idle(node_lifetime=10):
    with private_redis() as redis, ReverkExample().start(redis) as node:
        _wait_for_nodes(redis, [node])
        # The reaper starts only after one lifetime, and its commands count too.
        time.sleep(node_lifetime)
        commands_before, cpu_before = redis.stat("total_commands_processed"), node.cpu_seconds()
        started = time.monotonic()
        time.sleep(node_lifetime)
        node.check_running()
        own_info_call = 1
        commands = redis.stat("total_commands_processed") - commands_before - own_info_call
        seconds = time.monotonic() - started
        return {
            "commands_per_s": commands / seconds,
            "node_cpu_percent": (node.cpu_seconds() - cpu_before) / seconds * 100,
        }


def herd(nodes=50, jobs_per_s=200, jobs=600):
    reverk = ReverkHarness()
    with private_redis() as redis, ExitStack() as stack:
        fleet = [stack.enter_context(reverk.start(redis)) for _ in range(nodes)]
        _wait_for_nodes(redis, fleet)
        cpu_before, started = redis.cpu_seconds(), time.monotonic()
        reverk.trickle(redis, jobs, mean_gap_us=1_000_000 // jobs_per_s)
        share = (redis.cpu_seconds() - cpu_before) / (time.monotonic() - started)
        waits = _waits(fleet, jobs)
        reverk.verify_acknowledged(redis, jobs)
        return {"redis_cpu_percent": share * 100} | _percentiles(waits)


def _ping_ms(redis):
    started = time.monotonic()
    redis.call("PING")
    return (time.monotonic() - started) * 1000


def slow_link(threads=50, jobs=12_000, job_ms=10, round_trip_us=2000):
    reverk = ReverkHarness(threads)
    with (
        private_redis() as redis,
        Process([build.HARNESS, "link", redis.port, round_trip_us]) as link,
        Redis(int(link.number("port"))) as distant,
    ):
        round_trip_ms = statistics.median(_ping_ms(distant) for _ in range(21))
        backlog.add(redis, jobs, "Nap", f"[{job_ms}]")
        with reverk.start(distant, jobs) as node:
            follow(redis, node, jobs, lambda: reverk.finished(redis, jobs))
            span_us = time.time() * 1e6 - node.number("first_start_us")
            reverk.verify_acknowledged(redis, jobs)
            return {
                "busy_percent": node.number("busy_us") / (threads * span_us) * 100,
                "jobs_per_s": jobs / span_us * 1e6,
                "round_trip_ms": round_trip_ms,
            }


def hand_over(fast_jobs=50_000, slow_ms=2000):
    """One node runs into twice as many slow jobs as it has threads; a second must get the rest."""
    reverk, slow_jobs = ReverkExample(), 2 * THREADS
    with private_redis() as redis:
        backlog.add(redis, fast_jobs)
        backlog.add(redis, slow_jobs, "Sleep", f'[{slow_ms},"slow"]')
        with reverk.start(redis) as busy:
            wait_until("a slow job", lambda: busy.printed("start"), [busy], pause=0.001)
            started = time.monotonic()
            taken = slow_jobs - redis.call("LLEN", "queue:default")
            # Any earlier, and the peer would take slow jobs before the first node could hoard them.
            with reverk.start(redis) as peer:

                def all_started():
                    return len(busy.printed("start") + peer.printed("start")) >= slow_jobs

                wait_until("every slow job to start", all_started, [busy, peer])
                seconds = time.monotonic() - started
                reverk.verify_acknowledged(redis, fast_jobs + slow_jobs)
                expect("slow jobs run", len(busy.printed("done") + peer.printed("done")), slow_jobs)
                return {"hand_over_ms": seconds * 1000, "prefetched": max(0, taken - THREADS)}
