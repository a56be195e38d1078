"""Backlogs in the job format that reverk shares with Sidekiq."""

import itertools
import time

_ids = itertools.count()


def add(redis, jobs, name="Noop", args='[""]', due=False):
    """Queues the jobs, or with `due` puts them in the schedule for a second ago."""
    now = time.time()
    head = f'{{"class":"{name}","queue":"default","args":{args},"jid":"'.encode()
    tail = b'","retry":25,"max_retry_count":25,"created_at":%f,"enqueued_at":%f}' % (now, now)
    per_call = max(1, 500_000 // len(head + tail))
    for added in range(0, jobs, per_call):
        ids = itertools.islice(_ids, min(per_call, jobs - added))
        batch = [b"%s%024x%s" % (head, jid, tail) for jid in ids]
        if due:
            redis.call("ZADD", "schedule", *(word for job in batch for word in (now - 1, job)))
        else:
            redis.call("LPUSH", "queue:default", *batch)
    redis.call("SADD", "queues", "default")
