-- Stores a job in the place of the one that `find_replaced.lua` has found, unless that has moved since.
--
-- Request: version, whole_seconds, and jobs, with one job as `enqueue.lua` takes it, and `old`, the bytes found.
-- Reply: whether it is stored.

local admit = require('lifecycle/admit')
local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')
local replace = require('lifecycle/replace')

local list = jobs.from_table(request.jobs)
admit.set_due_times(list, request.whole_seconds)
local job = list[1]
local old = records.get(job.id)
local is_cancelling = old and old.notes.cancel and not jobs.IS_ENDED[old.state]
if not old or whole(old.changed_at) ~= request.version or is_cancelling then return 0 end
return replace.swap(old, job.old, job) and 1 or 0
