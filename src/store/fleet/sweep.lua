-- Frees the slots of nodes that another program has reaped, which knows nothing of slots.
--
-- Request: queues.

local sweep_slots = require('fleet/slots').sweep_slots

allow_over_maxmemory()
for _, queue in ipairs(request.queues) do
  pcall(function() sweep_slots(queue, call('HKEYS', key('reverk:held', queue))) end)
end
