-- Storing new jobs. A job is anything with terms: a batch comes this way too, without bytes.

local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local release = require('lifecycle/release')

local admit = {}

-- Gives each job that has an `at` or a `wait_ms` its `due` time, unless that has come.
function admit.set_due_times(list, whole_seconds)
  if not (jobs.in_use.at or jobs.in_use.wait_ms) then return end
  local time = now()
  for _, job in ipairs(list) do
    local due = job.at or job.wait_ms and time + job.wait_ms / 1000
    -- A whole-second score is rounded up, so that the job is never early.
    job.due = due and due > time and (whole_seconds and math.ceil(due) or due) or nil
  end
end

-- Sorts out the duplicates, and raises whatever error storing the other jobs could meet.
-- Returns a plan for `apply`, or nothing and the reason for which all are refused.
function admit.plan(list)
  local step, new, duplicates, in_use = {}, list, {}, jobs.in_use
  if in_use.may_have_record or in_use.unique then
    new, duplicates = require('lifecycle/duplicates').sort_out(list, step)
  elseif in_use.after or in_use.may_close_cycle then
    for _, job in ipairs(list) do step[job.id or ''] = job end
  end
  local refusal = hooks.call('refuse', new, step)
    or in_use.may_close_cycle and require('lifecycle/cycles').refusal(new, step)
  if refusal then return nil, refusal end
  place.check(new)
  return { new = new, duplicates = duplicates }
end

function admit.apply(plan)
  hooks.call('duplicate', plan.duplicates)
  for i = 1, #plan.new do records.begin(plan.new[i]) end
  hooks.call('admit', plan.new)
  release.advance(plan.new)
end

return admit
