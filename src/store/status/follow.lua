-- Publishes the progress of a node's running jobs, and tells it which of them to stop.
--
-- Request: node, and jobs, each with id and progress? (if it has changed).
-- Reply: for each job, 1 if it has been cancelled, or else 0.

local status_key = require('status/records').status_key
local write_status = require('status/records').write_status

allow_over_maxmemory()
local verdicts = {}
for i, job in ipairs(request.jobs) do
  -- One broken key must not keep the other jobs from being told.
  local fields = redis.pcall('HMGET', status_key(job.id), 'state', 'node', 'cancel')
  verdicts[i] = (fields[3] or fields[1] == 'cancelled') and 1 or 0
  if job.progress and fields[1] == 'running' and fields[2] == request.node then
    write_status(job.id, { progress = job.progress })
  end
end
return verdicts
