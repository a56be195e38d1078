-- Ends the time in which a batch's producer adds to it.
--
-- Request: id, phase (closed or abandoned).
-- Reply: refusal?.

local records = require('lifecycle/records')
local tally = require('features/batch/tally')
local work = require('lifecycle/work')

local batch = tally.batch(request.id)
if not batch then return named({ refusal = 'no batch has the id ' .. request.id }) end
if batch.notes.phase == 'abandoned' then
  return named({ refusal = 'batch ' .. request.id .. ' was abandoned, having been left open for too long' })
end
if batch.notes.phase == 'open' then
  allow_over_maxmemory()
  work.check()
  records.note(batch, 'phase', request.phase)
  if request.phase == 'abandoned' then records.note(batch, 'is_lost', true) end
  work.add('batch', batch.id)
end
return {}
