-- Ends a node's life at once, so that it can take nothing more and may be reaped.
--
-- Request: node, owner, duties (all false).
-- Reply: 1, or 0 if the id has passed to another process.

local claim_duties = require('fleet/duties').claim_duties
local end_life = require('fleet/liveness').end_life

allow_over_maxmemory()
local owner = call('HGET', key('reverk:session', request.node), 'owner')
if owner and owner ~= request.owner then return 0 end
end_life(request.node)
if owner then call('HSET', key('reverk:session', request.node), 'has_resigned', 1) end
pcall(claim_duties, request.node, request.duties, 0, 0)
return 1
