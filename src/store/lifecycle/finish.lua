-- Every path by which a job ends goes through here.

local blocked = require('lifecycle/blocked')
local hooks = require('lifecycle/hooks')
local records = require('lifecycle/records')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED
local NO_NOTES = require('lifecycle/jobs').NO_NOTES
local in_use = require('lifecycle/jobs').in_use

local finish = {
  -- The ids of the jobs and batches that have been asked to stop and are still somewhere, by when.
  CANCELLED = key('reverk:cancelled'),
}

local function clear_cancel(job)
  redis.pcall('ZREM', finish.CANCELLED, job.id)
  records.note(job, 'cancel', nil)
  records.pin(job, 'left behind', false)
end

-- Returns the job's bytes as they are stored.
function finish.bury(bytes, whole_seconds)
  local score = whole_seconds and math.floor(now()) or now()
  return require('shared/sets').add_distinct(key('dead'), score, whole_seconds, bytes)
end

-- Each job has an `outcome`, and any of error, result and may_return. One that dies has its `bytes`.
-- A cancelled job that `is_left_behind` keeps its mark, which is all that stops it from running.
function finish.finish(list)
  blocked.remove(list)
  for i = 1, #list do
    local job = list[i]
    local outcome, body, may_return = job.outcome, job.result, job.may_return
    if outcome == 'dead' and job.bytes then
      body, may_return = finish.bury(job.bytes, job.whole_seconds), true
    elseif may_return then
      body = records.body(job)
      records.pin(job, 'kept', outcome == 'cancelled')
    end
    records.set(job, outcome, body)
    job.is_moved = true
    if job.error or may_return or job.notes ~= NO_NOTES then
      records.note(job, 'error', job.error)
      records.note(job, 'may_return', may_return or nil)
      records.note(job, 'epoch', nil)
      records.pin(job, 'left behind', job.is_left_behind)
      if job.notes.cancel and not job.is_left_behind then clear_cancel(job) end
    end
  end
  hooks.call('finish', list)
end

-- Jobs that had ended are gone for good: dead or kept ones, and cancelled ones that were left behind.
function finish.forget(list)
  for _, job in ipairs(list) do
    job.body, job.size, job.is_moved = nil, 0, true
    records.note(job, 'may_return', nil)
    records.pin(job, 'kept', false)
    if job.notes.cancel then clear_cancel(job) end
    -- A dead job outlasts its record, and does not get another.
    if job.state then records.changed(job) else job.state = 'dead' end
  end
  hooks.call('forget', list)
end

-- Ends those of these jobs, which have been taken out of their places, that were cancelled meanwhile.
-- A success stands. Returns the others.
function finish.apply_cancels(list)
  if not in_use.cancel then return list end
  local others, cancelled, left_behind = {}, {}, {}
  for _, job in ipairs(list) do
    local reason = job.notes.cancel
    if not reason or job.outcome == 'succeeded' and not IS_ENDED[job.state] then
      others[#others + 1] = job
    else
      job.outcome, job.error = 'cancelled', reason
      table.insert(IS_ENDED[job.state] and left_behind or cancelled, job)
    end
  end
  finish.finish(cancelled)
  finish.forget(left_behind)
  return others
end

return finish
