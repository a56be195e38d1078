-- Begins a new epoch for a node, which stops every request of earlier epochs that is still on its
-- way, and tells the node what it really holds.
--
-- Request: node, owner, epoch, queues.
-- Reply: nil if the node id is not this process's; else { last step that ran, a list per queue,
--   newest job first }.

allow_over_maxmemory()
local node = request.node
local session = key('reverk:session', node)
if call('HGET', session, 'owner') ~= request.owner then return false end
call('HSET', session, 'epoch', request.epoch)

local lists = {}
for i, queue in ipairs(request.queues) do
  -- A key of the wrong type holds no job. The next exchange reports it.
  local ok, list = pcall(call, 'LRANGE', in_progress_key(queue, node), 0, -1)
  lists[i] = ok and list or {}
  call('HDEL', session, 'taken:' .. queue)
  pcall(record_held, queue, node, #lists[i])
  pcall(call, 'SADD', node_queues_key(node), queue)
  pcall(call, 'SADD', key('queues'), queue)
end
return { call('HGET', session, 'step') or '', lists }
