-- Reads some fields of a selection's digests, and keeps the hash for longer.
--
-- Request: id, fields (their numbers), seconds.
-- Reply: each field's packed digests, or nil for one that is gone.

local digests, packed = key('reverk:selection', request.id), {}
call('EXPIRE', digests, whole(request.seconds))
for i, field in ipairs(request.fields) do packed[i] = call('HGET', digests, whole(field)) end
return packed
