-- An operator's way out for a batch whose members are gone without a trace: they count as cancelled.
--
-- Request: id.
-- Reply: was_waiting (0 or 1), refusal?.

local records = require('lifecycle/records')
local tally = require('features/batch/tally')
local work = require('lifecycle/work')

local id, MOST_MEMBERS = request.id, 20000
local batch = tally.batch(id)
local pending = batch and batch.state == 'running' and tally.pending(batch) or 0
if pending == 0 then return named({ was_waiting = 0 }) end
if batch.notes.visited then
  return named({ refusal = 'nodes are still releasing or cancelling the members of batch ' .. id })
end
if pending > MOST_MEMBERS then
  local limit = ', and at most ' .. MOST_MEMBERS .. ' can be given up'
  return named({ refusal = 'batch ' .. id .. ' has ' .. pending .. ' pending members' .. limit })
end

allow_over_maxmemory()
work.check()
call('DEL', tally.key(id, 'pending'))
records.note(batch, 'dropped', (batch.notes.dropped or 0) + pending)
records.note(batch, 'is_lost', true)
work.add('batch', id)
return named({ was_waiting = 1 })
