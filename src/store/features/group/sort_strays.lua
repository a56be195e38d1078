-- Request: queue.
-- Reply: whether any job has left the plain list for its group.

local groups_of = require('features/group/groups').groups_of
local sort_strays = require('features/group/strays').sort_strays

allow_over_maxmemory()
local plain = key('queue', request.queue)
local before = call('LLEN', plain)
sort_strays(groups_of(request.queue), 256)
return call('LLEN', plain) < before
