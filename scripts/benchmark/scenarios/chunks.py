"""Jobs that are taken 500 to a call, beside plain ones, each on two threads."""

from collections.abc import Iterator
from functools import partial

from .. import build
from ..case import Case, Scale
from ..contenders import ReverkHarness
from ..process import Process, run
from ..progress import drain
from ..server import Redis
from ..targets import AT_LEAST, AT_MOST, MIB, SHARE, TIMES, Target, figure, rate, ratio

TITLES = {"chunks": "Chunks of 500"}
FIGURES = {"jobs_per_call": ("jobs per call", "{:,.0f}")}
TABLES = [["jobs_per_call", "jobs_per_s", "peak_mib"]]

JOBS, CHUNK_JOBS = 500_000, 500


class TwoThreads(ReverkHarness):
    def __init__(self, job_class: str) -> None:
        super().__init__(threads=2)
        self.job_class, self.calls = job_class, 0

    def load(self, redis: Redis, jobs: int, size: int) -> None:
        run([build.HARNESS, "fill-sized", self.job_class, jobs, size, "now"], REDIS_URL=redis.url)

    def verify(self, redis: Redis, worker: Process, jobs: int) -> None:
        self.verify_acknowledged(redis, jobs)
        self.calls = worker.number("calls") if self.job_class == "Chunked" else jobs


def measure(job_class: str, jobs: int) -> dict[str, float]:
    node = TwoThreads(job_class)
    figures: dict[str, float] = drain(node, jobs)
    return figures | {"jobs_per_call": jobs / node.calls}


def cases(scale: Scale) -> Iterator[Case]:
    yield Case("chunks", "reverk", partial(measure, "Chunked", scale(JOBS)))
    yield Case("chunks", "plain", partial(measure, "Noop", scale(JOBS)))


_CHUNKS = partial(figure, "chunks/reverk")
_FULLNESS = ratio(_CHUNKS("jobs_per_call"), lambda _: CHUNK_JOBS)
_TIMES_PLAIN = ratio(rate("chunks/reverk"), rate("chunks/plain"))

TARGETS = [
    Target("Chunks: how full they are", _FULLNESS, AT_LEAST, 0.95, SHARE),
    Target("Chunks: worker's memory", _CHUNKS("peak_mib"), AT_MOST, 30, MIB),
    # The allowance is for the noise between two measurements.
    Target("Chunks: rate, against plain jobs", _TIMES_PLAIN, AT_LEAST, 0.95, TIMES),
]
