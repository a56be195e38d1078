-- Sends jobs from a set on their way now, at an operator's word. One that has left the set is skipped.
--
-- Request: set, and jobs, as `requeue.lua` takes them.
-- Reply: moved; and renamed, the numbers of the dead jobs whose ids have passed to others. They have
--   not moved, and need new ids.

local jobs = require('lifecycle/jobs')
local requeue = require('lifecycle/requeue')

local list = jobs.from_table(request.jobs)
allow_over_maxmemory()
local ids, ready, renamed = jobs.each(list, 'id'), {}, {}
requeue.check(list, request.set)
for i, job in ipairs(list) do
  if request.set == 'dead' and ids[i] and not job.id then renamed[#renamed + 1] = i else ready[#ready + 1] = job end
end
return named({ moved = #requeue.apply(ready, request.set), renamed = renamed })
