-- Leaves a request for a live node, which its next heartbeat brings it. The request is in the
-- node's session, so a later process with the same id does not inherit it.
--
-- Request: node, request.
-- Reply: whether there is such a node.

local is_alive = require('fleet/liveness').is_alive

allow_over_maxmemory()
local session = key('reverk:session', request.node)
if not is_alive(request.node) or call('EXISTS', session) == 0 then return false end
call('HSET', session, 'quiet', request.request)
return true
