-- On shard 0, records how many of a limited queue's jobs a node runs from all shards, and lets it
-- start as many more as the limits allow. The loan is written, never counted up or down.
--
-- Request: node, owner, queue, serial, running, wanted, and unused_starts (each a pair of the time
--   at which they were logged and their number).
-- Reply: nil if the queue has no limit; else { jobs granted, ms until the rate allows more or 0,
--   the time at which the starts were logged or nil }.

local free_slots = require('queue/free_slots').free_slots
local forget_starts = require('shared/rate').forget_starts
local rate_allowance = require('shared/rate').rate_allowance

allow_over_maxmemory()
local node, queue = request.node, request.queue
local session, lent = key('reverk:session', node), key('reverk:lent', queue)
local state = call('HMGET', session, 'owner', 'loan:' .. queue)
if state[1] ~= request.owner or (tonumber(state[2]) or 0) >= request.serial then return { 0, 0, false } end
call('HSET', session, 'loan:' .. queue, whole(request.serial))

for _, starts in ipairs(request.unused_starts) do forget_starts(queue, starts[1], starts[2]) end

local limit, rate = call('GET', key('reverk:limit', queue)), call('GET', key('reverk:rate', queue))
local granted, wait, logged_at = request.wanted, 0, false
if limit and granted > 0 then
  granted = math.max(0, math.min(granted, free_slots(queue, node, limit, request.running)))
end
if rate and granted > 0 then
  local record_starts
  granted, wait, record_starts = rate_allowance(queue, rate, granted)
  if granted > 0 then logged_at = record_starts(granted) end
end

local slots = (limit or rate) and request.running + granted or 0
if slots > 0 then call('HSET', lent, node, whole(slots)) else call('HDEL', lent, node) end
return (limit or rate) and { granted, wait, logged_at }
