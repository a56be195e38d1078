-- A blocked job is a job and its unmet conditions. Each condition has a verdict:
--
--   wait  It may still be met. The job is blocked.
--   keep  What it waits for has failed, but may return. The job is cancelled, and kept to return too.
--   drop  It never will be met. The job is cancelled.

local hooks = require('lifecycle/hooks')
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

-- Places the jobs that nothing holds, and blocks the others. Each has its `bytes`, and has been checked.
function release.advance(list, verdicts)
  verdicts = verdicts or release.judge(list)
  local free, ready, held, was_blocked = {}, {}, {}, false
  for _, job in ipairs(list) do free[#free + 1] = not verdicts[job] and job or nil end
  hooks.call('take_turn', free, function(job) verdicts[job] = 'wait' end)
  for _, job in ipairs(list) do
    local verdict = verdicts[job]
    if not verdict then
      ready[#ready + 1], was_blocked = job, was_blocked or job.state == 'blocked'
    elseif job.state ~= 'blocked' then
      held[#held + 1] = job
      if verdict ~= 'wait' then work.add('review', job.id) end
    end
  end
  if #held > 0 then
    require('lifecycle/blocked').add(held)
    hooks.call('moved', held)
  end
  if was_blocked then require('lifecycle/blocked').remove(ready) end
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
