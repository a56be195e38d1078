-- Narrows down the queues in which a job may be, by reading the short ones.
--
-- Request: queues, sieve, jobs and bytes (the most to look at).
-- Reply: for as many of the queues as it came to, 1 if the job may be there or else 0.

local may_be_wanted = require('admin/sieve').may_be_wanted
local grouped_size = require('features/group/backlog').grouped_size
local from_right = require('shared/lists').from_right
local gather = require('shared/lists').gather

local verdicts, jobs_left, bytes_left = {}, request.jobs, request.bytes
for i, name in ipairs(request.queues) do
  local queue = key('queue', name)
  local size = call('LLEN', queue)
  local jobs, bytes = gather(from_right(queue, 0), size <= request.jobs and size or 0, bytes_left)
  verdicts[i] = (#jobs < size or grouped_size(name) > 0) and 1 or 0
  for _, job in ipairs(jobs) do
    if may_be_wanted(job) then verdicts[i] = 1 end
  end
  jobs_left, bytes_left = jobs_left - #jobs, bytes_left - bytes
  if jobs_left <= 0 or bytes_left <= 0 then break end
end
return verdicts
