"""How each job runner is loaded, started and watched.

The workers written for the benchmark read REDIS_URL, BENCH_THREADS and BENCH_JOBS. They print
`ran N` when their handler has run BENCH_JOBS times, and `waited MICROSECONDS` for each Stamp job.
A Hang job prints `hanging 1` and never ends.
"""

from contextlib import ExitStack, contextmanager

from . import backlog, build
from .process import Process, expect, run, wait_until
from .server import Redis

THREADS = 10
# Of a reverk node with the default heartbeat.
LIFETIME_SECONDS = 10


class Contender:
    """A consumer of `queue:default` that keeps each job in an in-progress list while it runs."""

    def __init__(self, name, needs, command):
        self.name, self.needs, self.command = name, needs, command

    def trickle(self, redis, jobs, mean_gap_us):
        run([build.HARNESS, "trickle", jobs, mean_gap_us], REDIS_URL=redis.url)

    def send_endless_job(self, redis):
        backlog.add(redis, 1, "Hang", "[]")

    def start(self, redis, jobs=0):
        return Process(self.command, REDIS_URL=redis.url, BENCH_THREADS=THREADS, BENCH_JOBS=jobs)

    @contextmanager
    def fleet(self, redis, nodes):
        with ExitStack() as stack:
            fleet = [stack.enter_context(self.start(redis)) for _ in range(nodes)]
            wait_until("the nodes to start", lambda: self.started(redis) >= nodes, fleet, 0.02)
            yield fleet

    def started(self, redis):
        return redis.clients("blocked")

    def verify_acknowledged(self, redis, jobs):
        wait_until("the last acknowledgement", lambda: not redis.call("KEYS", "*:default*"))


class Chasqui(Contender):
    STREAM = "{chasqui:default}:stream"

    def __init__(self, stores_results: bool = False) -> None:
        command = "work-with-results" if stores_results else "work"
        super().__init__("chasquimq", (build.chasquimq,), [build.CHASQUIMQ, command])
        self.stores_results = stores_results

    def load(self, redis: Redis, jobs: int, size: int) -> None:
        run([build.CHASQUIMQ, "fill", jobs], REDIS_URL=redis.url)
        expect("jobs loaded", redis.call("XLEN", self.STREAM), jobs)

    def finished(self, redis: Redis, jobs: int) -> int:
        # An acknowledgement also deletes the job.
        return jobs - redis.call("XLEN", self.STREAM)

    def verify(self, redis: Redis, worker: Process, jobs: int) -> None:
        expect("handlers run", worker.number("ran"), jobs)
        expect("results", len(redis.call("KEYS", "*:result:*")), jobs * self.stores_results)


class BullMq(Contender):
    UNFINISHED = "return redis.call('LLEN', KEYS[1]) + redis.call('LLEN', KEYS[2])"

    def __init__(self) -> None:
        super().__init__("bullmq", (build.bullmq,), ["node", build.BULLMQ, "work"])

    def load(self, redis, jobs, size):
        run(["node", build.BULLMQ, "fill", jobs, size], REDIS_URL=redis.url)
        expect("jobs loaded", redis.call("LLEN", "bull:default:wait"), jobs)

    def finished(self, redis, jobs):
        lists = "bull:default:wait", "bull:default:active"
        return jobs - redis.call("EVAL", self.UNFINISHED, 2, *lists)

    def verify(self, redis, worker, jobs):
        expect("handlers run", worker.number("ran"), jobs)
        expect("failed jobs", redis.call("ZCARD", "bull:default:failed"), 0)


class GroupMq(Contender):
    """Its jobs are dealt out to `groups` groups, each of which runs one at a time, in order."""

    def __init__(self, groups):
        super().__init__("groupmq", (build.groupmq,), ["node", build.GROUPMQ, "work"])
        self.groups = groups

    def load(self, redis, jobs, size):
        fill = ["node", build.GROUPMQ, "fill", jobs, self.groups, size]
        expect("jobs loaded", run(fill, "loaded", REDIS_URL=redis.url), jobs)

    def finished(self, redis, jobs):
        return redis.counter("bench:ran")

    def verify(self, redis, worker, jobs):
        expect("handlers run", worker.number("ran"), jobs)
        wait_until("the last job to go", lambda: not redis.call("KEYS", "groupmq:default:job:*"))


class ReverkHarness(Contender):
    """reverk with the harness's jobs, which take measurements."""

    command = build.HARNESS, "work"

    def __init__(self, threads=THREADS, queues=("default",), name="reverk", **variables):
        super().__init__(name, (build.harness,), self.command)
        self.variables = {"REVERK_THREADS": threads, "REVERK_QUEUES": ",".join(queues)} | variables

    def start(self, redis, jobs=0):
        return Process(self.command, REDIS_URL=redis.url, BENCH_JOBS=jobs, **self.variables)

    def started(self, redis):
        return sum(not key.endswith(":queues") for key in redis.call("KEYS", "verk:node:*"))

    def finished(self, redis, jobs):
        # Raised in the same atomic step as the acknowledgement.
        return redis.counter("stat:processed")

    def verify_acknowledged(self, redis, jobs, failures=0):
        wait_until("the last acknowledgement", lambda: self.finished(redis, jobs) >= jobs)
        expect("jobs acknowledged", self.finished(redis, jobs), jobs)
        expect("jobs failed", redis.counter("stat:failed"), failures)
        for pattern in "queue:*", "inprogress:*", "schedule", "retry", "dead":
            expect("keys that still hold jobs", redis.call("KEYS", pattern), [])


class ReverkExample(ReverkHarness):
    """examples/worker.rs. Its Noop leaves no trace, so Echo jobs among them show that handlers ran."""

    command = (build.EXAMPLE,)
    ECHOES = 20

    def load(self, redis, jobs, size):
        run([build.HARNESS, "fill-sized", "Noop", jobs - self.ECHOES, size, "now"], REDIS_URL=redis.url)
        for part in range(self.ECHOES):
            backlog.add(redis, 1, "Echo", f"[{part}]")

    def verify(self, redis, worker, jobs):
        self.verify_acknowledged(redis, jobs)
        sent = [f"[{part}]" for part in range(self.ECHOES)]
        expect("echoes", sorted(worker.printed("echo")), sorted(sent))


class ReleasedExample(ReverkExample):
    """The same program as the last release had it."""

    command = (build.RELEASED_EXAMPLE,)

    def __init__(self):
        super().__init__(name="release")
        self.needs = (build.harness, build.released_example)


BARE_BLMOVE = Contender("blmove", (build.harness,), [build.HARNESS, "blmove"])
