-- Cancelling a job or a batch that has a record.

local finish = require('lifecycle/finish')
local hooks = require('lifecycle/hooks')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local search = require('lifecycle/search')
local work = require('lifecycle/work')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED
local forget_crashes_of = require('poison/deleted').forget_crashes_of

local cancel = {}

-- Takes a waiting job out of its place, if it can be found, and says whether it has.
function cancel.withdraw(job)
  if job.state == 'blocked' then return true end
  if not job.queue or search.is_running(job) then return false end
  local set, copy = place.SETS[job.state], records.body(job)
  if set and copy and call('ZREM', key(set), copy) == 1 then
    job.bytes = copy
  else
    work.spend(3)
    job.bytes = hooks.ask('withdraw', job) or search.take(key('queue', job.queue), job.id)
  end
  if job.bytes then forget_crashes_of(job) end
  return job.bytes ~= nil
end

local function stop(job, reason, is_left_behind)
  if job.queue and job.state == 'running' then require('lifecycle/attempts').add_interrupted(job, job) end
  job.outcome, job.error, job.may_return, job.result, job.is_left_behind = 'cancelled', reason, nil, nil, is_left_behind
  finish.finish({ job })
  return 'cancelled'
end

-- Ends a job that can be taken out of its place, and marks any other, so that nodes stop it or drop it.
-- Returns cancelled, requested, or ended if it had already. A kept job then no longer may return.
function cancel.cancel(job, reason)
  place.check_features({ job })
  work.spend(1)
  if IS_ENDED[job.state] then
    if records.is_kept(job) then finish.forget({ job }) end
    return 'ended'
  end
  call('ZCARD', finish.CANCELLED)
  if cancel.withdraw(job) then return stop(job, job.notes.cancel or reason) end
  if not job.notes.cancel then
    call('ZADD', finish.CANCELLED, string.format('%.6f', now()), job.id)
    records.note(job, 'cancel', reason)
    hooks.call('cancel', { job })
  end
  return 'requested'
end

-- Ends a marked job where it lies, once every node has had time to see the mark, unless one holds it.
function cancel.leave_behind(job, notice_seconds)
  local marked_at = tonumber(call('ZSCORE', finish.CANCELLED, job.id)) or 0
  if marked_at + notice_seconds > now() or search.may_be_held(job) then return 'requested' end
  return stop(job, job.notes.cancel, true)
end

return cancel
