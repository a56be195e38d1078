"""How each job runner is loaded, started and watched.

The workers written for the benchmark read REDIS_URL, BENCH_THREADS and BENCH_JOBS. They print
`ran N` when their handler has run BENCH_JOBS times, and `waited MICROSECONDS` for each Stamp job.
"""

from . import backlog, build
from .process import Process, expect, run, wait_until

THREADS = 10


class Contender:
    """A consumer of Sidekiq's queues that takes jobs with BRPOP and acknowledges nothing."""

    def __init__(self, name, prepare, command):
        self.name, self.prepare, self.command = name, prepare, command

    def load(self, redis, jobs, size):
        backlog.add(redis, jobs, args=backlog.padding(size))

    def trickle(self, redis, jobs, mean_gap_us):
        run([build.HARNESS, "trickle", jobs, mean_gap_us], REDIS_URL=redis.url)

    def start(self, redis, jobs=0):
        return Process(self.command, REDIS_URL=redis.url, BENCH_THREADS=THREADS, BENCH_JOBS=jobs)

    def finished(self, redis, jobs):
        return jobs - redis.call("LLEN", "queue:default")

    def verify(self, redis, worker, jobs):
        expect("handlers run", worker.number("ran"), jobs)
        expect("sets of failed jobs", redis.call("EXISTS", "retry", "dead"), 0)


class BullMq(Contender):
    UNFINISHED = "return redis.call('LLEN', KEYS[1]) + redis.call('LLEN', KEYS[2])"

    def load(self, redis, jobs, size):
        run(["node", build.BULLMQ, "fill", jobs, size], REDIS_URL=redis.url)
        expect("jobs loaded", redis.call("LLEN", "bull:default:wait"), jobs)

    def trickle(self, redis, jobs, mean_gap_us):
        run(["node", build.BULLMQ, "trickle", jobs, mean_gap_us], REDIS_URL=redis.url)

    def finished(self, redis, jobs):
        lists = "bull:default:wait", "bull:default:active"
        return jobs - redis.call("EVAL", self.UNFINISHED, 2, *lists)

    def verify(self, redis, worker, jobs):
        expect("handlers run", worker.number("ran"), jobs)
        expect("failed jobs", redis.call("ZCARD", "bull:default:failed"), 0)


class ReverkHarness(Contender):
    """reverk with the harness's jobs, which take measurements."""

    def __init__(self, threads=THREADS, queues=("default",)):
        super().__init__("reverk", build.harness, [build.HARNESS, "work"])
        self.threads, self.queues = threads, queues

    def start(self, redis, jobs=0):
        settings = {"REVERK_THREADS": self.threads, "REVERK_QUEUES": ",".join(self.queues)}
        return Process(self.command, REDIS_URL=redis.url, BENCH_JOBS=jobs, **settings)

    def finished(self, redis, jobs):
        # Raised in the same atomic step as the acknowledgement.
        return redis.counter("stat:processed")

    def verify_acknowledged(self, redis, jobs):
        wait_until("the last acknowledgement", lambda: self.finished(redis, jobs) >= jobs)
        expect("jobs acknowledged", self.finished(redis, jobs), jobs)
        expect("jobs failed", redis.counter("stat:failed"), 0)
        for pattern in "queue:*", "inprogress:*", "schedule", "retry", "dead":
            expect("keys that still hold jobs", redis.call("KEYS", pattern), [])


class ReverkExample(ReverkHarness):
    """examples/worker.rs. Its Noop leaves no trace, so Echo jobs among them show that handlers ran."""

    ECHOES = 20

    def __init__(self, threads=THREADS, queues=("default",)):
        super().__init__(threads, queues)
        self.prepare, self.command = build.example, [build.EXAMPLE]

    def load(self, redis, jobs, size):
        noops = jobs - self.ECHOES
        for part in range(self.ECHOES):
            queue = self.queues[part % len(self.queues)]
            share = (noops + part) // self.ECHOES
            backlog.add(redis, share, args=backlog.padding(size), queue=queue)
            backlog.add(redis, 1, "Echo", f"[{part}]", queue)

    def verify(self, redis, worker, jobs):
        self.verify_acknowledged(redis, jobs)
        sent = [f"[{part}]" for part in range(self.ECHOES)]
        expect("echoes", sorted(worker.printed("echo")), sorted(sent))


BARE_BRPOP = Contender("brpop", build.harness, [build.HARNESS, "brpop"])
RUSTY_SIDEKIQ = Contender("rusty-sidekiq", build.rusty_sidekiq, [build.RUSTY_SIDEKIQ])
BULLMQ = BullMq("bullmq", build.bullmq, ["node", build.BULLMQ, "work"])
SIDEKIQ = Contender(
    "sidekiq",
    build.sidekiq,
    [*build.RUBY, build.SIDEKIQ, "-e", "production", "-c", THREADS]
    + ["-r", build.SOURCES / "sidekiq/jobs.rb"],
)
PEERS = RUSTY_SIDEKIQ, BULLMQ, SIDEKIQ
