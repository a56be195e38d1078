-- Deleting jobs from a queue or a set, with all that follows from it.

local finish = require('lifecycle/finish')
local jobs = require('lifecycle/jobs')
local parse = require('lifecycle/parse')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local is_same_dead_job = require('lifecycle/requeue').is_same_dead_job
local forget_crashes_of = require('poison/deleted').forget_crashes_of

local delete = {}

-- A copy of a job that has ended is another job, unless it was cancelled and left behind.
local function is_same_waiting_job(record) return not jobs.IS_ENDED[record.state] or record.notes.cancel end

-- Describes the jobs that have these bytes, in a queue or else in a set, and checks that they can go.
function delete.prepare(members, queue, set)
  local list = {}
  for i, bytes in ipairs(members) do
    list[i] = parse.job(bytes, queue)
    if list[i].id then require('migration/gate').pass() end
  end
  records.attach(list, set == 'dead' and is_same_dead_job or is_same_waiting_job)
  place.check_features(list)
  allow_over_maxmemory()
  place.require_writes(list)
  return list
end

-- Call it once the prepared jobs have been taken out.
function delete.apply(list, set)
  for _, job in ipairs(list) do
    job.outcome, job.error = 'cancelled', 'deleted'
    forget_crashes_of(job)
  end
  if set == 'dead' then finish.forget(list) else finish.finish(finish.apply_cancels(list)) end
end

return delete
