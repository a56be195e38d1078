"""What each feature costs Redis to enqueue and to run, beside its floor and its fastest peer."""

from collections.abc import Iterator
from functools import partial

from .. import build, floors
from ..case import Case, Scale
from ..contenders import BullMq, Chasqui, GroupMq, ReverkHarness
from ..process import Process, expect, run, wait_until
from ..progress import drain
from ..server import Redis
from ..targets import AT_LEAST, AT_MOST, TIMES, Target, figure, rate, ratio

TITLES = {
    "tracked": "Tracked jobs with results",
    "batch": "Members of one batch",
    "sequence": "Jobs in sequences",
    "group": "Jobs in limited groups",
    "group-rate": "Groups with a rate",
    "group-sequence": "Sequences in groups",
    "unique": "Unique jobs",
    "retry": "Jobs that fail once",
}
FIGURES = {
    "redis_us_in_all": ("Redis CPU per job", "{:,.1f} µs"),
    "waiting_bytes": ("bytes waiting", "{:,.0f}"),
    "ended_bytes": ("bytes ended", "{:,.0f}"),
}
TABLES = [
    [
        "redis_us_in_all",
        "redis_us_per_enqueue",
        "redis_us_per_job",
        "jobs_per_s",
        "waiting_bytes",
        "ended_bytes",
        "stall_ms",
    ]
]

JOBS, JOBS_PER_KEY = 30_000, 40
# Each kind's floor, and how many times that floor it may cost.
BOUNDS = {
    "tracked": ("tracked", 2),
    "batch": ("batch", 2),
    "sequence": ("sequence", 2),
    "group": ("sequence", 2),
    "group-rate": ("sequence", 3),
    "group-sequence": ("sequence", 4),
}
# Each kind's peer, and how many times that peer's rate it must reach.
LEADS = {
    "tracked": ("chasquimq", "ChasquiMQ", 1.5),
    "batch": ("bullmq", "BullMQ's flows", 12),
    "sequence": ("groupmq", "GroupMQ", 5),
    "group": ("groupmq", "GroupMQ", 5),
}


def _keys(jobs: int) -> int:
    return max(1, jobs // JOBS_PER_KEY)


class WithFeature(ReverkHarness):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind

    def load(self, redis: Redis, jobs: int, size: int) -> None:
        run([build.HARNESS, "fill", self.kind, jobs, _keys(jobs)], REDIS_URL=redis.url)

    def finished(self, redis: Redis, jobs: int) -> int:
        attempts, failures = redis.call("MGET", "stat:processed", "stat:failed")
        return int(attempts or 0) - int(failures or 0)

    def verify(self, redis: Redis, worker: Process, jobs: int) -> None:
        expect("handlers run", worker.number("ran"), jobs)
        self.verify_acknowledged(redis, jobs, failures=jobs if self.kind == "retry" else 0)


class Flow(BullMq):
    """One parent that waits for all the jobs."""

    def load(self, redis: Redis, jobs: int, size: int) -> None:
        run(["node", build.BULLMQ, "flow", jobs], REDIS_URL=redis.url)
        expect("children loaded", redis.call("LLEN", "bull:default:wait"), jobs)

    def verify(self, redis: Redis, worker: Process, jobs: int) -> None:
        super().verify(redis, worker, jobs)
        wait_until("the parent's release", lambda: redis.call("LLEN", "bull:parents:wait") == 1)


def cases(scale: Scale) -> Iterator[Case]:
    jobs, fewer = scale(JOBS), scale(JOBS // 2)
    groupmq = GroupMq(_keys(jobs))
    peers = {
        "tracked": (Chasqui(stores_results=True), jobs),
        "batch": (Flow(), fewer),
        "sequence": (groupmq, fewer),
        "group": (groupmq, fewer),
    }
    for kind in TITLES:
        if kind in floors.FLOORS:
            yield Case(kind, "floor", partial(floors.measure, kind, jobs, _keys(jobs)), needs=())
        yield Case(kind, "reverk", partial(drain, WithFeature(kind), jobs))
        tenfold = partial(drain, WithFeature(kind), 10 * jobs)
        yield Case(kind, "reverk-x10", tenfold, first_round_only=kind == "unique")
        if kind in peers:
            peer, peer_jobs = peers[kind]
            yield Case(kind, peer.name, partial(drain, peer, peer_jobs), peer.needs)


def _targets(kind: str) -> Iterator[Target]:
    title, cost = TITLES[kind], figure(f"{kind}/reverk", "redis_us_in_all")
    if kind in BOUNDS:
        floor, bound = BOUNDS[kind]
        times_floor = ratio(cost, figure(f"{floor}/floor", "redis_us_in_all"))
        yield Target(f"{title}: CPU, against the {floor} floor", times_floor, AT_MOST, bound, TIMES)
    if kind in LEADS:
        peer, name, lead = LEADS[kind]
        times_peer = ratio(rate(f"{kind}/reverk"), rate(f"{kind}/{peer}"))
        yield Target(f"{title}: rate, against {name}", times_peer, AT_LEAST, lead, TIMES)
    growth = ratio(figure(f"{kind}/reverk-x10", "redis_us_in_all"), cost)
    # The allowance is for the noise between two measurements.
    yield Target(f"{title}: CPU per job at ten times the size", growth, AT_MOST, 1.2, TIMES)


def _longest_command(medians: dict[str, dict[str, float]]) -> float:
    return max(medians[f"{kind}/reverk"]["stall_ms"] for kind in TITLES)


def _bytes_added(name: str, medians: dict[str, dict[str, float]]) -> float:
    """By each further tracked job, which leaves out what Redis allocates only once."""
    return (10 * medians["tracked/reverk-x10"][name] - medians["tracked/reverk"][name]) / 9


_WAITING, _ENDED = partial(_bytes_added, "waiting_bytes"), partial(_bytes_added, "ended_bytes")

TARGETS = [
    *(target for kind in TITLES for target in _targets(kind)),
    Target("Bytes of a tracked job that waits", _WAITING, AT_MOST, 450, "{:.0f}"),
    Target("Bytes of a tracked job that ended", _ENDED, AT_MOST, 250, "{:.0f}"),
    Target("Longest command with any feature", _longest_command, AT_MOST, 25, "{:.1f} ms"),
]
