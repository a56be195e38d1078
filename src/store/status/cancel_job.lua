local end_job = require('shared/effects').end_job
local read_job = require('shared/effects').read_job
local remove_if_short = require('shared/lists').remove_if_short
local placing = require('shared/placing').placing
local is_reaped = require('status/records').is_reaped
local status_key = require('status/records').status_key
local status_of = require('status/records').status_of
local write_status = require('status/records').write_status

-- Ends a tracked job that is waiting, or asks one that is running to stop.
-- Returns cancelled, requested, ended (it had already) or unknown.
local cancel_job
do
  local SETS = { retry = 'retry', scheduled = 'schedule' }

  -- A job that is not found, as when a node has prefetched it, is dropped by the node that meets it.
  local function take_out(job, state)
    if SETS[state] then return redis.pcall('ZREM', key(SETS[state]), job.bytes) == 1 end
    -- Without a receipt, the feature that holds the job lets go of it as it ends.
    if state == 'blocked' and not job.receipt then return true end
    for _, hook in ipairs(placing) do
      if hook.withdraw and hook.withdraw(job, state) then return true end
    end
    return state ~= 'blocked' and remove_if_short(key('queue', job.queue), job.bytes)
  end

  function cancel_job(id, reason)
    local status = status_of(id)
    if not status then return 'unknown' end
    if status.is_ended then return 'ended' end
    local bytes, queue, node, receipt = unpack(call('HMGET', status_key(id), 'job', 'queue', 'node', 'receipt'))
    local job = bytes and (status.state ~= 'running' or is_reaped(node)) and read_job(bytes)
    if not job or job.id ~= id then
      write_status(id, { cancel = reason })
      return 'requested'
    end
    job.queue, job.outcome, job.error, job.receipt = queue, 'cancelled', reason, receipt ~= '' and receipt
    local state = status.state == 'running' and 'enqueued' or status.state
    end_job(job, function() job.is_left_behind = not take_out(job, state) end)
    return 'cancelled'
  end
end

return { cancel_job = cancel_job }
