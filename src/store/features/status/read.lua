-- Reads a record, for a status.
--
-- Request: id, with_job? (then a job that is blocked need not be tracked), and mailbox? (to be told
--   when the job ends).
-- Reply: nil, or the status's fields, with behind (the first job of its sequence) if it is blocked,
--   and if the job was asked for, job and due_at.

local hooks = require('lifecycle/hooks')
local records = require('lifecycle/records')
local search = require('lifecycle/search')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local MAX_WAITERS_BYTES = 1024
local SETS = { scheduled = 'schedule', retry = 'retry' }

local job = records.get(request.id)
if not job or not (job.track or request.with_job and job.state == 'blocked') then return false end
local notes, state, is_ended = job.notes, job.state, IS_ENDED[job.state]

local waiters = notes.waiters or ''
if request.mailbox and not is_ended and not string.find(waiters, request.mailbox, 1, true) then
  allow_over_maxmemory()
  -- The oldest make room, since most of them have given up. The others go on looking by themselves.
  if #waiters > MAX_WAITERS_BYTES then waiters = string.match(waiters, '^%S+ (.*)$') or '' end
  records.note(job, 'waiters', waiters .. request.mailbox .. ' ')
end
records.flush()

local function seconds(microseconds) return string.format('%.6f', microseconds / 1e6) end
local reply = {
  state = state == 'running' and job.queue and not search.is_running(job) and 'enqueued' or state,
  class = job.class, queue = job.queue, attempt = tostring(job.attempt or 0), sequence = job.sequence,
  created_at = seconds(job.created_at), ended_at = is_ended and seconds(job.changed_at) or nil,
  node = job.queue and job.node, error = notes.error, progress = notes.progress, cancel = notes.cancel,
  result = state == 'succeeded' and records.body(job) or nil,
  behind = state == 'blocked' and hooks.ask('behind', job) or nil,
}
reply.attempts = require('lifecycle/attempts').encode(job, reply.state)
if request.with_job and not is_ended and job.queue then
  reply.job = records.body(job)
  if not reply.job then
    local list = reply.state == 'running' and in_progress_key(job.queue, job.node) or hooks.ask('list', job)
    reply.job = search.find(list or key('queue', job.queue), job.id) or nil
  end
  reply.due_at = reply.job and SETS[state] and call('ZSCORE', key(SETS[state]), reply.job) or nil
end
return named(reply)
