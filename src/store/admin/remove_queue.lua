-- Forgets a queue, unless it has jobs waiting, blocked or held.
--
-- Request: queue.
-- Reply: whether it did.

local control_keys = require('admin/unused').control_keys
local unused = require('admin/unused').unused

allow_over_maxmemory()
local queue = request.queue
local held = key('reverk:held', queue)
if call('LLEN', key('queue', queue)) > 0 then return false end
if call('EXISTS', key('reverk:groups', queue), key('reverk:blocked', queue)) > 0 then return false end
for _, node in ipairs(call('HKEYS', held)) do
  if call('EXISTS', in_progress_key(queue, node)) == 1 then return false end
end

call('DEL', held, key('reverk:lent', queue), key('reverk:declared', queue), key('reverk:large', queue))
call('DEL', control_keys(queue))
call('DEL', key('reverk:rate-log', queue), key('reverk:grouped', queue), key('reverk:group-holds', queue))
-- A queue that is named like a date shares its counters with that day.
if not string.match(queue, '^%d%d%d%d%-%d%d%-%d%d$') then
  call('DEL', key('stat:processed', queue), key('stat:failed', queue))
end
call('SREM', key('queues'), queue)
call('ZREM', unused, queue)
return true
