-- Counts a crash against a suspect job just before it starts. If it returns, the count is undone.
--
-- Request: queue, digest (SHA-1 of the job), crashes, ttl_ms.

allow_over_maxmemory()
local crashes = key('reverk:crashes', request.queue)
call('HSET', crashes, request.digest, request.crashes)
call('PEXPIRE', crashes, whole(request.ttl_ms))
