-- One step of a search for queues that are not in `queues`.
--
-- Request: cursor, keys (how many to look at).
-- Reply: { next cursor, queue names }.

local scan_lists = require('admin/scan').scan_lists

local cursor, found = scan_lists('queue', request.cursor, request.keys)
local unregistered = {}
for _, queue in ipairs(found) do
  if call('SISMEMBER', key('queues'), queue) == 0 then unregistered[#unregistered + 1] = queue end
end
return { cursor, unregistered }
