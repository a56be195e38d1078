"""The time from `kill -9` until the killed node's job runs on another."""

import random
import time
from functools import partial

from ..case import Case
from ..contenders import LIFETIME_SECONDS, ReverkHarness
from ..process import expect, wait_until
from ..server import private_redis
from ..targets import AT_MOST, Target, figure

TITLES = {"recovery": "From kill -9 to the rerun"}
FIGURES = {"recovery_s": ("recovery", "{:.2f} s")}
TABLES = [["recovery_s"]]


def recover(contender, settle_seconds):
    with private_redis() as redis:
        contender.send_endless_job(redis)
        with contender.start(redis) as victim:
            victim.number("hanging")
            with contender.start(redis) as heir:
                # Past the heir's start-up, and at no fixed point between two heartbeats.
                time.sleep(settle_seconds * random.uniform(1, 1.5))
                victim.check_running()
                expect("reruns before the kill", heir.printed("hanging"), [])
                killed = time.monotonic()
                victim.kill()
                wait_until("the rerun", lambda: heir.printed("hanging"), [heir], pause=0.01)
                return {"recovery_s": time.monotonic() - killed}


def cases(scale):
    with_grace = ReverkHarness(name="reverk-grace", REVERK_DISCONNECT_GRACE_MS=1000)
    for who in with_grace, ReverkHarness():
        measure = partial(recover, who, scale(LIFETIME_SECONDS))
        yield Case("recovery", who.name, measure, who.needs, mostly_waits=True)


TARGETS = [
    Target("Recovery with a grace of 1 s",
           figure("recovery/reverk-grace", "recovery_s"), AT_MOST, 2, "{:.2f} s"),
    Target("Recovery by heartbeat", figure("recovery/reverk", "recovery_s"), AT_MOST, 14, "{:.2f} s"),
]  # fmt: skip
