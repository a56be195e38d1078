-- Deletes blocked jobs. Newest first is the order in which none of them is released by another's going.
--
-- Request: queue, and ids; or else group and most, for the newest of that group.
-- Reply: how many were there.

require('migration/gate').pass()
local blocked_index = require('lifecycle/blocked_index')
local finish = require('lifecycle/finish')
local place = require('lifecycle/place')
local records = require('lifecycle/records')

allow_over_maxmemory()
local set, list, stale = blocked_index.key(request.queue, request.group), {}, {}
local ids = request.ids or call('ZREVRANGE', set, 0, request.most - 1)
records.load(ids)
for _, id in ipairs(ids) do
  local job = records.get(id)
  if job and job.state == 'blocked' then list[#list + 1] = job else stale[#stale + 1] = id end
end
place.check_features(list)
place.require_writes(list)
for _, job in ipairs(list) do job.outcome, job.error = 'cancelled', 'deleted' end
finish.finish(list)
return #list + (#stale > 0 and call('ZREM', set, unpack(stale)) or 0)
