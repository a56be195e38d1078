-- Begins a new epoch for a node, which voids every request of earlier epochs that is still on its
-- way, and says enough for the node to tell whether its lists are as it expects.
--
-- Request: node, owner, epoch, queues.
-- Reply: nil if the node id is not this process's; else previous_epoch?, step (the last that ran),
--   lengths and taken (one of each for every queue), former_queues (others whose jobs it holds).

local session = require('queue/session').session
local record_held = require('shared/lists').record_held

allow_over_maxmemory()
local node = request.node
local state = call('HMGET', session, 'owner', 'epoch', 'step')
if state[1] ~= request.owner then return false end
call('HSET', session, 'epoch', request.epoch)

-- A key of the wrong type holds no job. The next exchange reports it.
local function length_of(queue) return tonumber(redis.pcall('LLEN', in_progress_key(queue, node))) or 0 end

local lengths, taken, is_served = {}, {}, {}
for i, queue in ipairs(request.queues) do
  is_served[queue] = true
  lengths[i], taken[i] = length_of(queue), tonumber(call('HGET', session, 'taken:' .. queue)) or 0
  -- The field stays, since it leads our reapers to the list.
  if taken[i] > 0 then call('HSET', session, 'taken:' .. queue, 0) end
  pcall(record_held, queue, node, lengths[i])
  redis.pcall('SADD', node_queues_key(node), queue)
  redis.pcall('SADD', key('queues'), queue)
end

-- A node lets go of a queue only once its list is empty, but Redis may have gone back in time since.
local former, has_set, ever_served = {}, pcall(call, 'SMEMBERS', node_queues_key(node))
for _, queue in ipairs(has_set and ever_served or {}) do
  if not is_served[queue] and length_of(queue) > 0 then former[#former + 1] = queue end
end

return named({
  previous_epoch = state[2], step = tonumber(state[3]) or 0,
  lengths = lengths, taken = taken, former_queues = former,
})
