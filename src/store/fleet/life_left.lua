-- Request: node.
-- Reply: the milliseconds for which it counts as alive without another beat; -1 for ever; -2 if dead.

local ms_to_live = require('fleet/liveness').ms_to_live

local left = call('PTTL', key('verk:node', request.node))
if left ~= -2 then return left end
left = ms_to_live(request.node)
return left > 0 and left or -2
