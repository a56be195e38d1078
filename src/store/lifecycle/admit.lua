-- Storing new jobs. A job is anything with terms: a batch comes this way too, without bytes.

local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local release = require('lifecycle/release')

local admit = {}

-- A job that was exported and then deleted may be imported again.
local function may_replace(job, record)
  if not jobs.IS_ENDED[record.state] or record.state == 'succeeded' or record.notes.pins then return false end
  return job.is_imported or hooks.ask('replaces', job, record)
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

-- Sorts out the duplicates, each of which gets its `holder`, and raises whatever error storing the
-- others could meet. Returns a plan for `apply`, or nothing and the reason for which all are refused.
function admit.plan(list)
  local given, step, duplicates, is_linked = {}, {}, {}, false
  for _, job in ipairs(list) do given[#given + 1] = job.may_have_record and job.id or nil end
  records.load(given)

  local new = {}
  local function add(job)
    new[#new + 1], is_linked = job, is_linked or job.may_close_cycle
    if job.id then step[job.id] = job end
  end
  for _, job in ipairs(list) do
    job.holder = holder_of(job, step)
    if job.holder then
      duplicates[#duplicates + 1] = job
      local stand_in = not job.dead_twin and hooks.ask('stand_in', job, step[job.holder] or records.get(job.holder))
      if stand_in and not holder_of(stand_in, step) then add(stand_in) end
    else
      add(job)
    end
  end

  local refusal = hooks.call('refuse', new, step) or is_linked and require('lifecycle/cycles').refusal(new, step)
  if refusal then return nil, refusal end
  place.check(new)
  return { new = new, duplicates = duplicates }
end

function admit.apply(plan)
  hooks.call('duplicate', plan.duplicates)
  for _, job in ipairs(plan.new) do records.begin(job) end
  hooks.call('admit', plan.new)
  release.advance(plan.new)
end

return admit
