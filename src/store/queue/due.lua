-- Reads a batch of due jobs from `schedule` and one from `retry`, so that neither can starve the other.
--
-- Request: jobs and bytes (the most to read from each).
-- Reply: schedule and retry (the due jobs of each), next_in? (seconds until the next), complaint.

local gather = require('shared/lists').gather

local time, soonest, complaint = now(), nil, ''
local until_now = string.format('%.6f', time)

local function due_in(set)
  local first = tonumber(call('ZRANGE', set, 0, 0, 'WITHSCORES')[2])
  if not first then return {} end
  if first > time then
    soonest = math.min(first, soonest or first)
    return {}
  end
  local function read(skip) return call('ZRANGE', set, skip, skip) end
  return (gather(read, math.min(request.jobs, call('ZCOUNT', set, '-inf', until_now)), request.bytes))
end

local due = {}
for i, name in ipairs({ 'schedule', 'retry' }) do
  local ok, result = pcall(due_in, key(name))
  if ok then due[i] = result else due[i], complaint = {}, result end
end
return named({
  schedule = due[1], retry = due[2], next_in = soonest and string.format('%.6f', soonest - time), complaint = complaint,
})
