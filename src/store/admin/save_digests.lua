-- Saves some fields of a selection's digests.
--
-- Request: id, first (the number of the first field), seconds (for which the hash is kept).
-- ARGV after the request: each field's packed digests.

allow_over_maxmemory()
local digests = key('reverk:selection', request.id)
for i = 2, #ARGV do call('HSET', digests, whole(request.first + i - 2), ARGV[i]) end
call('EXPIRE', digests, whole(request.seconds))
