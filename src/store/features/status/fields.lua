-- What a record says of its job's status.

local hooks = require('lifecycle/hooks')
local records = require('lifecycle/records')
local search = require('lifecycle/search')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local function seconds(microseconds) return string.format('%.6f', microseconds / 1e6) end

-- `behind` is the first job of its sequence.
local function status_of(job)
  local notes, state = job.notes, job.state
  local status = {
    state = state == 'running' and job.queue and not search.is_running(job) and 'enqueued' or state,
    class = job.class, queue = job.queue, attempt = tostring(job.attempt or 0), sequence = job.sequence,
    created_at = seconds(job.created_at), ended_at = IS_ENDED[state] and seconds(job.changed_at) or nil,
    node = job.queue and job.node, error = notes.error, progress = notes.progress, cancel = notes.cancel,
    result = state == 'succeeded' and records.body(job) or nil,
    behind = state == 'blocked' and hooks.ask('behind', job) or nil,
  }
  status.attempts = require('lifecycle/attempts').encode(job, status.state)
  return status
end

return { status_of = status_of }
