-- Sends jobs from `schedule`, `retry` or `dead` on their way. Each has the `member` that it is in the
-- set, and the `bytes` with which it leaves.

local finish = require('lifecycle/finish')
local hooks = require('lifecycle/hooks')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local release = require('lifecycle/release')

local requeue = {}

-- Once a dead job's record has expired, its id may have passed to another job.
function requeue.is_same_dead_job(record, job)
  return record.state == 'dead' and (record.size == 0 or records.body(record) == (job.member or job.bytes))
end

function requeue.check(list, set)
  records.attach(list, set == 'dead' and requeue.is_same_dead_job)
  place.check(list)
  -- A job leaves its set before its destination is written, so a denied command must be met first.
  require_command('LPUSH', '')
  place.require_writes(list)
end

-- Returns the jobs that were still in the set.
function requeue.apply(list, set)
  local taken = {}
  for _, job in ipairs(list) do taken[#taken + 1] = call('ZREM', key(set), job.member) == 1 and job or nil end
  if set == 'dead' then
    release.revive(taken)
  else
    local due = finish.apply_cancels(taken)
    hooks.call('promote', due)
    release.advance(due)
  end
  return taken
end

return requeue
