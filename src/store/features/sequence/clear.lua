-- Deletes one chunk of a sequence's blocked jobs, from the back.
--
-- Request: name, most.
-- Reply: how many were deleted.

require('migration/gate').pass()
local cancel = require('lifecycle/cancel')
local records = require('lifecycle/records')
local turns = require('features/sequence/turns')

allow_over_maxmemory()
local list = turns.key(request.name)
local count = math.min(request.most, call('LLEN', list) - 1)
local ids = count > 0 and call('LRANGE', list, -count, -1) or {}
records.load(ids)
for i = #ids, 1, -1 do
  local job = records.get(ids[i])
  if job and job.state == 'blocked' then cancel.cancel(job, 'deleted') else call('LREM', list, -1, ids[i]) end
end
return #ids
