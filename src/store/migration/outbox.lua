-- Empties an outbox, which has at most 500 jobs, oldest first. Unless shard 0 has a copy of them,
-- they go back to the front of their queue.
--
-- Request: queue, token, has_arrived.

allow_over_maxmemory()
local queue, tokens = request.queue, key('reverk:outboxes')
if call('HGET', tokens, queue) ~= request.token then return end
local outbox = key('reverk:outbox', queue)
if not request.has_arrived then
  local jobs = call('LRANGE', outbox, 0, -1)
  for i = #jobs, 1, -1 do call('RPUSH', key('queue', queue), jobs[i]) end
  redis.pcall('SADD', key('queues'), queue)
end
call('DEL', outbox)
call('HDEL', tokens, queue)
