-- Request: id, reason, notice_ms.
-- Reply: status: unknown, ended, cancelled, running, requested (a batch, whose members nodes will stop),
--   or unsure (a job that a node may hold).

local cancel = require('lifecycle/cancel')
local records = require('lifecycle/records')
local search = require('lifecycle/search')

local job = records.get(request.id)
if not (job and job.track) then return named({ status = 'unknown' }) end
allow_over_maxmemory()
local status = cancel.cancel(job, request.reason)
if status == 'requested' and job.queue then
  status = search.is_running(job) and 'running' or cancel.leave_behind(job, request.notice_ms / 1000)
  if status == 'requested' then status = 'unsure' end
end
return named({ status = status })
