-- Carries out every ending that is more than a plain success.
--
-- Request: node, epoch, last_step, step, day, an expected list (see `session.lua`), dead (its limits, if a job
--   dies), and jobs, oldest first. Each has position and outcome, and any of bytes (the job as it is stored next),
--   wait_ms, whole_seconds, crashes (the record to leave), attempt, took_ms, error, result, progress, awaiting (what
--   a blocked one waits for) and is_newly_tracked.
-- Reply: nil if the epoch has ended or the list has diverged; else refused (positions), has_work
--   (whether it has left any on the work list), complaint, notice?.

local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local let_go = require('lifecycle/let_go')
local session = require('queue/session')
local work = require('lifecycle/work')
local record_held = require('shared/lists').record_held

local sent = request.jobs
local ending = sent.count > 1 and require('lifecycle/runs').of_ended_jobs(sent) or jobs.from_table(sent)
allow_over_maxmemory()
if not session.is_session_current() then return false end
local length = session.trusted_length(request)
if not length then return false end
local queue, node, report = request.queue, request.node, session.report
local list = in_progress_key(queue, node)
call('HGET', key('reverk:held', queue), node) -- Its type is checked before any change.
session.record_step()

-- One step's failure must not keep the node from learning which jobs have moved.
local function attempt(action, ...)
  local ok, result = pcall(action, ...)
  if ok then return result end
  report.complaint = result
end

for i = 1, #ending do
  local job = ending[i]
  if job.attempt then job.node = node end
  if job.outcome == 'enqueued' and not job.bytes then job.bytes = call('LINDEX', list, -job.position) end
end
-- The destinations come first: if one refuses, its job is still in the list.
local passed, _, problem = hooks.sift(ending, let_go.check)
report.complaint = problem or report.complaint
attempt(let_go.apply, passed)

local function leave_crashes(job)
  if job.state == 'cancelled' then job.crashes.count = 0 end
  local fetched = call('LINDEX', list, -job.position)
  require('poison/crashes').leave_crashes(queue, fetched, job.stored or job.bytes, job.crashes)
end

local IS_FAILURE = { retry = true, dead = true, discarded = true }
local succeeded, failed, has_buried = 0, 0, false
local moved_jobs, refused_jobs = jobs.split(ending, function(job) return job.is_moved end)
for i = 1, #moved_jobs do
  local job = moved_jobs[i]
  if job.crashes then attempt(leave_crashes, job) end
  if job.outcome == 'succeeded' then
    succeeded = succeeded + jobs.count(job)
  elseif IS_FAILURE[job.outcome] then
    failed, has_buried = failed + 1, has_buried or job.outcome == 'dead'
  end
end

local moved, refused = jobs.each(moved_jobs, 'position'), jobs.each(refused_jobs, 'position')
session.remove_positions(list, moved)
record_held(queue, node, length - #moved)
if request.slots then attempt(require('features/dispatch').record_slots, queue, node, request.slots) end
session.count('stat:processed', queue, succeeded + failed)
session.count('stat:failed', queue, failed)
local notice = has_buried and attempt(require('lifecycle/dead').trim, request.dead) or nil
attempt(work.finish)
return named({
  refused = refused, has_work = work.has_left and 1 or 0, notice = notice,
  complaint = work.complaint or report.complaint,
})
