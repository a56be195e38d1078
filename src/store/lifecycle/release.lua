-- A blocked job is a job and its unmet conditions. Each condition has a verdict:
--
--   wait  It may still be met. The job is blocked.
--   keep  What it waits for has failed, but may return. The job is cancelled, and kept to return too.
--   drop  It never will be met. The job is cancelled.

local blocked = require('lifecycle/blocked')
local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local work = require('lifecycle/work')

local release = {}
local STRENGTH = { wait = 1, keep = 2, drop = 3 }

-- The strongest verdict on each job that has an unmet condition, and its reason.
function release.judge(list)
  local verdicts, reasons = {}, {}
  hooks.call('hold', list, function(job, verdict, reason)
    if STRENGTH[verdict] > (STRENGTH[verdicts[job]] or 0) then verdicts[job], reasons[job] = verdict, reason end
  end)
  return verdicts, reasons
end

local function is_not_blocked(job) return job.state ~= 'blocked' end

-- Places the jobs that nothing holds, and blocks the others. Each has its `bytes`, and has been checked.
function release.advance(list, verdicts)
  verdicts = verdicts or release.judge(list)
  local function is_free(job) return not verdicts[job] end
  local function sort() if next(verdicts) then return jobs.split(list, is_free) else return list, {} end end
  hooks.call('take_turn', (sort()), function(job) verdicts[job] = 'wait' end)
  local ready, waiting = sort()

  local held = jobs.split(waiting, is_not_blocked)
  if held[1] then
    blocked.add(held)
    for i = 1, #held do
      if verdicts[held[i]] ~= 'wait' then work.add('review', held[i].id) end
    end
    hooks.call('moved', held)
  end
  blocked.remove(ready)
  place.all(ready)
end

-- Jobs that had ended begin again: dead ones that an operator retries, kept ones, and failed batches.
function release.revive(list)
  for _, job in ipairs(list) do
    records.begin(job)
    for _, name in ipairs({ 'may_return', 'error', 'progress' }) do records.note(job, name, nil) end
    records.pin(job, 'kept', false)
  end
  hooks.call('revive', list)
  release.advance(list)
end

return release
