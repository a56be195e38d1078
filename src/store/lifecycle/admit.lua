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

-- A job that was exported and then deleted may be imported again.
local function may_replace(job, record)
  if not records.will_expire(record) then return false end
  if job.is_replacing then return not (record.notes.may_return or record.is_batch) end
  return record.state ~= 'succeeded' and (job.is_imported or hooks.ask('replaces', job, record))
end

local function dead_bytes(record)
  local bytes = record.state == 'dead' and records.body(record)
  return bytes and call('ZSCORE', key('dead'), bytes) and bytes
end

-- The id of the job that is there in this one's stead. `step` has the jobs before it, by id.
local function holder_of(job, step)
  if not job.id or not (job.may_have_record or job.unique) then return nil end
  if step[job.id] then return job.id end
  local record = job.may_have_record and records.get(job.id)
  job.dead_twin = record and job.is_imported and dead_bytes(record)
  if record and (job.dead_twin or not may_replace(job, record)) then return job.id end
  return hooks.ask('holder', job)
end

-- Each duplicate gets its `holder`, and may leave another job in its place. The rest get a `position`.
local function sort_out_duplicates(list, step)
  local given, new, duplicates = {}, {}, {}
  for _, job in ipairs(list) do given[#given + 1] = job.may_have_record and job.id or nil end
  records.load(given)
  for _, job in ipairs(list) do
    local stored = job
    job.holder = holder_of(job, step)
    if job.holder then
      duplicates[#duplicates + 1] = job
      local comes_again = job.dead_twin or job.is_replacing and job.holder == job.id
      stored = not comes_again and hooks.ask('stand_in', job, step[job.holder] or records.get(job.holder))
      stored = stored and not holder_of(stored, step) and stored
    end
    if stored then new[#new + 1], step[stored.id or ''], stored.position = stored, stored, #new + 1 end
  end
  return new, duplicates
end

-- Sorts out the duplicates, and raises whatever error storing the other jobs could meet.
-- Returns a plan for `apply`, or nothing and the reason for which all are refused.
function admit.plan(list)
  local step, new, duplicates, in_use = {}, list, {}, jobs.in_use
  if in_use.may_have_record or in_use.unique then
    new, duplicates = sort_out_duplicates(list, step)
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
