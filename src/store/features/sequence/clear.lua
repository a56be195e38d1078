-- Deletes one chunk of the jobs behind a sequence's first. It stops at one that has come too lately.
--
-- Request: name, most, until_us (epoch microseconds, as text).
-- Reply: how many jobs left the sequence, those that were cancelled for coming after the others included.

require('migration/gate').pass()
local cancel = require('lifecycle/cancel')
local records = require('lifecycle/records')
local turns = require('features/sequence/turns')
local work = require('lifecycle/work')

allow_over_maxmemory()
local list = turns.key(request.name)
local before, ids = call('LLEN', list), call('LRANGE', list, 1, request.most)
records.load(ids)
for _, id in ipairs(ids) do
  local job = records.get(id)
  if not job or job.state ~= 'blocked' then
    call('LREM', list, -1, id)
  elseif job.changed_at > tonumber(request.until_us) then
    break
  else
    cancel.cancel(job, 'deleted')
  end
end
work.finish()
return math.max(0, before - call('LLEN', list))
