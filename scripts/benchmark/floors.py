"""Sketches of the fewest commands that Redis must run for each kind of job.

They decode nothing, check nothing and survive no fault. Only the server's CPU time is counted,
so the speed of this client does not matter.
"""

from typing import NamedTuple

from .process import expect
from .server import private_redis

PER_SCRIPT = 256
JOB = (
    '{{"jid":"{id}","sequence":"{key:08}","class":"Count","queue":"default","args":[1,false,0],'
    '"retry":25,"created_at":1700000000.000000,"enqueued_at":1700000000.000000}}'
)
ID, KEY = slice(8, 32), slice(46, 54)

# Both scripts get `n` names of jobs in ARGV, and the enqueue then gets the `n` jobs.
PUSH = "call('LPUSH', 'queue', unpack(ARGV, n + 1))"
EXCHANGE = """
if n > 0 then call('LTRIM', 'held', 0, -1 - n) end
local jobs = call('RPOP', 'queue', 256) or {}
if #jobs > 0 then call('LPUSH', 'held', unpack(jobs)) end
return jobs"""


class Floor(NamedTuple):
    enqueue: str = PUSH
    finish: str = ""
    # The part of a job by which the scripts name it, if they need to.
    name: slice = ID


FLOORS = {
    "plain": Floor(name=slice(0, 0)),
    "tracked": Floor(
        f"for i = 1, n do call('SET', 'status:' .. ARGV[i], 'enqueued', 'NX') end {PUSH}",
        "for i = 1, n do call('SET', 'status:' .. ARGV[i], 'succeeded 1', 'PX', '3600000') end",
    ),
    "batch": Floor(
        f"call('SADD', 'pending', unpack(ARGV, 1, n)) {PUSH}",
        "call('SREM', 'pending', unpack(ARGV)) call('RPUSH', 'ended', unpack(ARGV))",
    ),
    "sequence": Floor(
        # A sequence's list has the jobs behind its first one.
        """for i = 1, n do
             local is_first = ARGV[i] == ''
             call('RPUSH', is_first and 'queue' or 'sequence:' .. ARGV[i], ARGV[n + i])
           end""",
        """local ready = {}
           for i = 1, n do ready[#ready + 1] = call('LPOP', 'sequence:' .. ARGV[i]) or nil end
           if #ready > 0 then call('LPUSH', 'queue', unpack(ready)) end""",
        KEY,
    ),
}


def measure(kind: str, jobs: int, keys: int) -> dict[str, float]:
    floor = FLOORS[kind]
    with private_redis() as redis:
        enqueue, exchange = (
            redis.call("SCRIPT", "LOAD", f"local call = redis.call {body}")
            for body in (
                f"local n = #ARGV / 2 {floor.enqueue}",
                f"local n = #ARGV if n > 0 then {floor.finish} end {EXCHANGE}",
            )
        )
        backlog = [JOB.format(id=f"{number:024}", key=number % keys) for number in range(jobs)]
        names = [job[floor.name] for job in backlog]
        if kind == "sequence":
            names[:keys] = [""] * keys

        cpu_before = redis.cpu_seconds()
        for first in range(0, jobs, PER_SCRIPT):
            part = slice(first, first + PER_SCRIPT)
            redis.call("EVALSHA", enqueue, 0, *names[part], *backlog[part])
        cpu_filled = redis.cpu_seconds()
        finished, held = 0, list[str]()
        while held := redis.call("EVALSHA", exchange, 0, *(job[floor.name] for job in held)):
            finished += len(held)
        cpu_drained = redis.cpu_seconds()

        expect("jobs finished", finished, jobs)
        expect("keys that still hold jobs", redis.call("EXISTS", "queue", "held", "pending"), 0)
        return {
            "redis_us_in_all": (cpu_drained - cpu_before) / jobs * 1e6,
            "redis_us_per_enqueue": (cpu_filled - cpu_before) / jobs * 1e6,
            "redis_us_per_job": (cpu_drained - cpu_filled) / jobs * 1e6,
        }
