-- Finds the new jobs that are not to be stored, because another job has their id or does their work.

local hooks = require('lifecycle/hooks')
local records = require('lifecycle/records')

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
local function sort_out(list, step)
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

return { sort_out = sort_out }
