-- Shows operators what a live node is doing.
--
-- Request: node. ARGV[2]: the node's report, which stays until the node is reaped.

local is_alive = require('fleet/liveness').is_alive

allow_over_maxmemory()
if is_alive(request.node) then call('SET', key('reverk:node', request.node), ARGV[2]) end
