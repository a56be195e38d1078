local deleted_job = require('shared/effects').deleted_job
local end_job = require('shared/effects').end_job
local gather = require('shared/lists').gather
local add_distinct = require('shared/sets').add_distinct

local function bury(time, whole_seconds, job)
  add_distinct(key('dead'), whole_seconds and math.floor(time) or time, whole_seconds, job)
end

-- Trims a little at a time, in case the limits have just been lowered by a lot. The bound on the
-- count spares the jobs that died in the last `spared_seconds`.
-- Returns a notice for the log, if it deleted any job.
local function trim_dead(time, limits)
  if not limits.is_trimmed then return end
  local dead = key('dead')
  local function older_than(seconds) return call('ZCOUNT', dead, '-inf', '(' .. whole(time - seconds)) end
  local too_many = call('ZCARD', dead) - limits.jobs
  if too_many > 0 and limits.spared_seconds > 0 then
    too_many = math.min(too_many, older_than(limits.spared_seconds))
  end
  local excess = math.min(1000, math.max(older_than(limits.seconds), too_many))
  if excess == 0 then return end

  require('ending/hooks')
  local function oldest(skip, count) return call('ZRANGE', dead, skip, skip + count - 1) end
  local jobs = gather(oldest, excess, 1024 * 1024, true)
  for _, job in ipairs(jobs) do
    end_job(deleted_job(job, nil, 'dead'), function() call('ZREMRANGEBYRANK', dead, 0, 0) end)
  end
  local total = call('INCRBY', key('reverk:trimmed'), #jobs)
  return 'dead is past its limits: trimmed ' .. #jobs .. ' of its oldest jobs, and ' .. whole(total) .. ' in all'
end

return { bury = bury, trim_dead = trim_dead }
