-- Sends jobs from a set on their way now, at an operator's word. One that has left the set is skipped.
--
-- Request: set, and jobs, as `requeue.lua` takes them. One that `is_repaired` has other arguments.
-- Reply: moved; and renamed, the numbers of the dead jobs whose ids have passed to others. They have
--   not moved, and need new ids.

local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local parse = require('lifecycle/parse')
local requeue = require('lifecycle/requeue')

local list = jobs.from_table(request.jobs)
allow_over_maxmemory()
local ready, renamed = {}, {}
requeue.check(list, request.set)
for i, job in ipairs(list) do
  if request.set == 'dead' and job.former_id then renamed[#renamed + 1] = i else ready[#ready + 1] = job end
end
if request.set == 'dead' then hooks.call('disown', list) end

local repaired = {}
for _, job in ipairs(ready) do
  if job.is_repaired and call('ZSCORE', key(request.set), job.member) then
    local old = parse.job(job.member)
    old.id, repaired[#repaired + 1] = job.id, job
    require('lifecycle/replace').unload(old)
  end
end
hooks.call('reload', repaired)
return named({ moved = #requeue.apply(ready, request.set), renamed = renamed })
