"""Every measurement that the benchmark takes, by the name that `--only` knows it by."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from . import build
from .contenders import BARE_BRPOP, PEERS, ReverkExample, ReverkHarness
from .process import BenchError
from .responsiveness import hand_over, herd, idle, pick_up, slow_link
from .throughput import ceiling, drain, enqueue, move_due

BACKLOG = 600_000

TITLES = {
    "drain": "No-op jobs, 10 threads",
    "backlog": "Ten times the backlog",
    "threads": "200 threads",
    "queues": "20 queues",
    "10kb": "10 KB payloads",
    "1mb": "1 MB payloads",
    "aof": "Append-only file on",
    "enqueue": "Single enqueue",
    "bulk": "Bulk enqueue",
    "due": "Due jobs moved to their queues",
    "pickup": "Pick-up on an idle node",
    "herd": "50 idle nodes, 200 jobs a second",
    "idle": "An idle node",
    "link": "10 ms jobs, 50 threads, 2 ms link",
    "handover": "Fast jobs followed by slow ones",
}


@dataclass
class Case:
    scenario: str
    contender: str
    measure: Callable[[], dict]
    prepare: Callable[[], dict] = build.harness
    # For a measurement that is slow to take and already an average over a long time.
    first_round_only: bool = False

    @property
    def name(self):
        return f"{self.scenario}/{self.contender}"


def _drains(scenario, reverk_jobs, peer_jobs, **options):
    """Each contender gets a backlog that lasts it a second or two."""
    for who, jobs in zip([ReverkExample(), *PEERS], [reverk_jobs, *peer_jobs], strict=True):
        yield Case(scenario, who.name, partial(drain, who, jobs, **options), who.prepare)


def _cases():
    yield Case("drain", "ceiling", partial(ceiling, "ceiling-per-job", BACKLOG // 2))
    yield Case("drain", "ceiling-batched", partial(ceiling, "ceiling-batched", BACKLOG))
    yield from _drains("drain", BACKLOG, [50_000, 40_000, 30_000])
    yield Case("backlog", "reverk", partial(drain, ReverkExample(), 10 * BACKLOG), build.example)
    many_threads = ReverkExample(threads=200)
    yield Case("threads", "reverk", partial(drain, many_threads, BACKLOG), build.example)
    twenty_queues = ReverkExample(queues=[f"q{number}" for number in range(20)])
    yield Case("queues", "reverk", partial(drain, twenty_queues, BACKLOG), build.example)
    yield from _drains("10kb", 40_000, [15_000, 12_000, 8_000], size=10_000)
    yield from _drains("1mb", 500, [400, 300, 300], size=1_000_000)
    yield from _drains("aof", BACKLOG, [25_000, 20_000, 15_000], append_only=True)

    yield Case("enqueue", "reverk", partial(enqueue, [build.HARNESS, "enqueue"], 25_000))
    yield Case("enqueue", "lpush", partial(enqueue, [build.HARNESS, "lpush"], 25_000))
    yield Case("bulk", "reverk", partial(enqueue, [build.HARNESS, "enqueue-all"], 1_000_000))
    push_bulk = [*build.RUBY, build.SOURCES / "sidekiq/push_bulk.rb"]
    yield Case("bulk", "sidekiq", partial(enqueue, push_bulk, 200_000), build.sidekiq)
    yield Case("due", "reverk", partial(move_due, 200_000), build.example)

    for who in ReverkHarness(), BARE_BRPOP, *PEERS:
        # The harness sends the jobs, so it must be built whoever receives them.
        yield Case("pickup", who.name, partial(pick_up, who), _with_harness(who.prepare))
    yield Case("herd", "reverk", herd)
    yield Case("idle", "reverk", idle, build.example, first_round_only=True)
    yield Case("link", "reverk", slow_link)
    yield Case("handover", "reverk", hand_over, build.example)


def _with_harness(prepare):
    return lambda: build.harness() | prepare()


CASES = list(_cases())


def select(names):
    """The cases that a scenario, a contender or a `scenario/contender` pattern names."""

    def matches(case, name):
        return name in (case.scenario, case.contender) or fnmatchcase(case.name, name)

    for name in names:
        if not any(matches(case, name) for case in CASES):
            raise BenchError(f"nothing is called '{name}'; --list shows the names")
    return [case for case in CASES if any(matches(case, name) for name in names)]
