-- An operator's way out, for what waits on jobs that left without a trace. A job or a batch stops
-- waiting for what it comes after; a batch that waits only for members counts them as cancelled.
--
-- Request: id.
-- Reply: was_waiting (0 or 1), refusal?.

require('ending/hooks')
local batches = require('batch/batches').batches
local links = require('dependency/links').links
local work = require('shared/work').work
local status_of = require('status/records').status_of

allow_over_maxmemory()
local id, MOST_MEMBERS = request.id, 20000
local status = status_of(id)
if not status or status.is_ended then return named({ was_waiting = 0 }) end
work.check()

local awaited = call('ZRANGEBYSCORE', links.awaits_key(id), 0, 0)
if #awaited > 0 then
  for _, earlier in ipairs(awaited) do
    call('ZADD', links.awaits_key(id), 1, earlier)
    call('ZADD', links.dependants_key(earlier), 'XX', 0, id)
  end
  work.add('unblock', id)
  return named({ was_waiting = 1 })
end

local batch = batches.read(id)
local pending = batch and not batch.is_blocked and batches.counts(id).pending or 0
if pending == 0 then return named({ was_waiting = 0 }) end
local is_moving = call('ZSCORE', key('reverk:work'), 'release:' .. id) or call('ZSCORE', key('reverk:work'), 'cancel:' .. id)
if is_moving then return named({ refusal = 'nodes are still releasing or cancelling the members of batch ' .. id }) end
if pending > MOST_MEMBERS then
  return named({ refusal = 'batch ' .. id .. ' has ' .. pending .. ' pending members, and at most ' .. MOST_MEMBERS .. ' can be given up' })
end
call('HINCRBY', batches.key(id), 'dropped', pending)
call('DEL', batches.key(id, 'pending'))
work.add('complete', id)
return named({ was_waiting = 1 })
