-- An operator's way out for a job or a batch: it stops waiting for what it comes after.
--
-- Request: id.
-- Reply: whether it was waiting.

local links = require('features/dependency/links')
local records = require('lifecycle/records')
local work = require('lifecycle/work')

local job = records.get(request.id)
if not job or job.state ~= 'blocked' then return false end
allow_over_maxmemory()
work.check()
local awaited = call('ZRANGEBYSCORE', links.awaits_key(job.id), links.WAITING, links.WAITING)
for _, earlier in ipairs(awaited) do links.remove(job, earlier) end
work.add('review', job.id)
return #awaited > 0
