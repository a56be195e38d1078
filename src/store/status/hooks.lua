-- Keeps a tracked job's status in step with the job.

local on_enqueue = require('shared/admission').on_enqueue
local on_end = require('shared/effects').on_end
local read_job = require('shared/effects').read_job
local on_place = require('shared/placing').on_place
local begin_status = require('status/records').begin_status
local status_key = require('status/records').status_key
local status_of = require('status/records').status_of
local write_status = require('status/records').write_status

-- `end_status(id, fields, keep_ms)` writes a final state, and wakes those who wait for it.
local end_status
do
  local DEFAULT_KEEP_MS, MAILBOX_MS = 86400000, '10000'

  local function is_tracked(job) return job.extras.track == true and job.id ~= '' end

  local function wake(id, waiters)
    for mailbox in string.gmatch(waiters or '', '%S+') do
      -- A waiter that hears nothing looks for itself a moment later.
      if tonumber(redis.pcall('LPUSH', key('reverk:mailbox', mailbox), id)) then
        call('PEXPIRE', key('reverk:mailbox', mailbox), MAILBOX_MS)
      end
    end
  end

  local function start_countdown(id, keep_ms)
    -- The time comes from the job's JSON, and Redis refuses one that is out of range.
    keep_ms = math.max(1000, math.min(tonumber(keep_ms) or DEFAULT_KEEP_MS, 3e12))
    call('PEXPIRE', status_key(id), whole(keep_ms))
  end

  function end_status(id, fields, keep_ms)
    local status = status_of(id)
    fields.ended_at = string.format('%.6f', now())
    write_status(id, fields, 'job', 'receipt', 'waiters', 'cancel', 'error')
    -- The status is all that keeps a cancelled copy from running, so it stays for as long as that does.
    if not fields.cancel then start_countdown(id, keep_ms) end
    wake(id, status and status.waiters)
  end

  on_enqueue({
    known = function(job)
      local status = is_tracked(job) and status_of(job.id)
      if not status then return end
      -- A job that was exported and then deleted may be imported again.
      local is_gone = status.is_ended and status.state ~= 'succeeded' and not status.cancel
      if job.has_chosen_id or not is_gone then return job.id end
    end,
    -- WAIT speaks only of its own connection's writes, and the first enqueue may not have been confirmed.
    duplicate = function(job, holder)
      if holder == job.id and is_tracked(job) and status_of(job.id) then
        write_status(job.id, { repeated_at = string.format('%.6f', now()) })
      end
    end,
  })

  on_place({
    check = function(job)
      if is_tracked(job) then status_of(job.id) end
    end,
    placed = function(job, state)
      if not is_tracked(job) then return end
      local status = status_of(job.id)
      if status and status.cancel then return end
      local fields = { state = state, queue = job.queue, job = job.bytes, receipt = job.receipt or '' }
      if status and not status.is_ended then
        fields.placed_at = string.format('%.6f', now())
        return write_status(job.id, fields)
      end
      fields.class = job.class or read_job(job.bytes).class
      fields.sequence = type(job.extras.sequence) == 'string' and job.extras.sequence or nil
      begin_status(job.id, fields)
    end,
  })

  on_end({
    overrule = function(job)
      local status = is_tracked(job) and status_of(job.id)
      if status and status.cancel and (job.outcome ~= 'succeeded' or status.is_ended) then
        job.outcome, job.error, job.wait_ms = 'cancelled', status.cancel, nil
      end
    end,
    check = function(job)
      local status = is_tracked(job) and status_of(job.id)
      if status and status.is_ended and status.cancel then job.has_ended_before = true end
    end,
    put_off = function(job)
      local status = is_tracked(job) and status_of(job.id)
      if not status or status.is_ended then return end
      write_status(job.id, { state = job.outcome, job = job.stored, error = job.error, progress = job.progress })
    end,
    apply = function(job)
      if not is_tracked(job) or job.was_dead then return end
      if job.has_ended_before then
        write_status(job.id, {}, 'cancel')
        return start_countdown(job.id, job.extras.keep_ms)
      end
      local status, is_deleted = status_of(job.id), job.outcome == 'deleted'
      if is_deleted and (not status or status.is_ended) then return end
      end_status(job.id, {
        state = is_deleted and 'cancelled' or job.outcome,
        error = is_deleted and 'deleted' or job.error,
        result = job.result,
        progress = job.progress,
        cancel = job.is_left_behind and job.error or nil,
      }, job.extras.keep_ms)
    end,
  })
end

return { end_status = end_status }
