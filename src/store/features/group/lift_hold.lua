-- Request: queue, group.
-- Reply: whether the group was held.

local groups_of = require('features/group/groups').groups_of

allow_over_maxmemory()
local groups = groups_of(request.queue)
local held_until = tonumber(call('ZSCORE', groups.holds, request.group)) or 0
call('ZREM', groups.holds, request.group)
groups.reconsider({ request.group })
return held_until > groups.time
