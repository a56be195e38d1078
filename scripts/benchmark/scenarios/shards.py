"""What one queue costs Redis when it is spread over a Cluster, and how evenly."""

import time
from contextlib import ExitStack, contextmanager
from functools import partial

from .. import build
from ..case import Case
from ..contenders import THREADS
from ..process import Process, expect, run, wait_until
from ..server import free_port, private_redis
from ..targets import AT_MOST, PERCENT, TIMES, Target, figure, ratio

SHARDS, PRIMARIES, SLOTS = 12, 3, 16384
BACKLOG = 600_000

TITLES = {"spread": f"A backlog on {SHARDS} shards"}
FIGURES = {"busiest_percent": ("busiest primary's share", "{:.1f}%")}
TABLES = [["busiest_percent", "redis_us_per_enqueue", "redis_us_per_job", "jobs_per_s"]]


class Servers:
    def __init__(self, primaries, shards):
        self.primaries = primaries
        self.variables = {"REDIS_URL": primaries[0].url, "REVERK_NAMESPACE": "{bench}", "REVERK_SHARDS": shards}

    def start(self, *command):
        return Process(command, REVERK_THREADS=THREADS, BENCH_JOBS=0, **self.variables)

    def keys(self, pattern):
        return [(redis, key) for redis in self.primaries for key in redis.call("KEYS", pattern)]

    def finished(self):
        return sum(redis.counter(key) for redis, key in self.keys("*}:stat:processed"))

    def cpu_seconds(self):
        return [redis.cpu_seconds() for redis in self.primaries]

    def costs(self, cpu_before, jobs):
        spent = [after - before for before, after in zip(cpu_before, self.cpu_seconds())]
        return {"redis_us_per_job": sum(spent) / jobs * 1e6, "busiest_percent": max(spent) / sum(spent) * 100}

    def verify(self, jobs):
        wait_until("the last acknowledgement", lambda: self.finished() >= jobs, pause=0.02)
        expect("jobs acknowledged", self.finished(), jobs)
        for name in "queue:*", "inprogress:*", "retry", "dead", "stat:failed":
            expect("keys that still hold jobs", self.keys(f"*}}:{name}"), [])


@contextmanager
def one_server():
    with private_redis() as redis:
        yield Servers([redis], shards=1)


@contextmanager
def cluster():
    with ExitStack() as stack:
        primaries = []
        for index in range(PRIMARIES):
            bus = free_port()
            redis = stack.enter_context(private_redis(options=["--cluster-enabled", "yes", "--cluster-port", bus]))
            redis.call("CLUSTER", "ADDSLOTS", *range(index * SLOTS // PRIMARIES, (index + 1) * SLOTS // PRIMARIES))
            for other in primaries:
                other.call("CLUSTER", "MEET", "127.0.0.1", redis.port, bus)
            primaries.append(redis)
        for redis in primaries:
            wait_until("the Cluster", lambda: "cluster_state:ok" in redis.call("CLUSTER", "INFO"), pause=0.05)
        yield Servers(primaries, SHARDS)


def backlog(deployment, jobs):
    with deployment() as servers:
        cpu_before = servers.cpu_seconds()
        run([build.HARNESS, "enqueue-all", jobs], **servers.variables)
        enqueue = servers.costs(cpu_before, jobs)["redis_us_per_job"]
        cpu_before, started = servers.cpu_seconds(), time.monotonic()
        with servers.start(build.EXAMPLE) as worker:
            wait_until("the backlog to drain", lambda: servers.finished() >= jobs, [worker], 0.05)
            costs, seconds = servers.costs(cpu_before, jobs), time.monotonic() - started
            servers.verify(jobs)
        return costs | {"redis_us_per_enqueue": enqueue, "jobs_per_s": jobs / seconds}


def cases(scale):
    for name, deployment in ("one-server", one_server), ("cluster", cluster):
        yield Case("spread", name, partial(backlog, deployment, 1000 * scale(BACKLOG // 1000)))


def _targets(scenario):
    cost = {name: figure(f"{scenario}/{name}", "redis_us_per_job") for name in ("cluster", "one-server")}
    yield Target(f"{TITLES[scenario]}: the busiest of {PRIMARIES} primaries",
                 figure(f"{scenario}/cluster", "busiest_percent"), AT_MOST, 40, PERCENT)  # fmt: skip
    yield Target(f"{TITLES[scenario]}: Redis CPU, against one server",
                 ratio(cost["cluster"], cost["one-server"]), AT_MOST, 1.5, TIMES)  # fmt: skip


TARGETS = [target for scenario in TITLES for target in _targets(scenario)]
