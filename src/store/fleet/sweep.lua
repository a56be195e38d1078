-- Frees the slots of nodes that another program has reaped, which knows nothing of slots, and
-- those that dead nodes had borrowed for other shards.
--
-- Request: queues.

local sweep_slots = require('fleet/slots').sweep_slots
local sweep_loans = require('shard/loans').sweep_loans

allow_over_maxmemory()
for _, queue in ipairs(request.queues) do
  pcall(function() sweep_slots(queue, call('HKEYS', key('reverk:held', queue))) end)
  pcall(sweep_loans, queue)
end
