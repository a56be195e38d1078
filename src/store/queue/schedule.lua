-- Stores plain jobs that are for later, which need nothing of the lifecycle.
--
-- Request: whole_seconds, and jobs, each with wait_ms or at. Their bytes follow in ARGV.
-- Reply: 1; or 0, with nothing stored, if one of them is due already.

local add_due = require('shared/sets').add_due

local times = {}
for i, job in ipairs(request.jobs) do
  times[i] = job.at or now() + job.wait_ms / 1000
  if times[i] <= now() then return 0 end
end
for i, time in ipairs(times) do add_due(key('schedule'), time, request.whole_seconds, ARGV[i + 1]) end
return 1
