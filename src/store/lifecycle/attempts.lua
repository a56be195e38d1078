-- A tracked job's latest attempts. The record's own fields describe the one that runs or has succeeded,
-- so that a job which succeeds at once needs nothing more. The note `attempts` lists the others, each
-- as { number, the state in which it left the job, node, start in ms, duration in ms or -1, error }.

local reasons = require('lifecycle/reasons')
local records = require('lifecycle/records')
local search = require('lifecycle/search')

local attempts = {}
-- `job/status.rs` has the same number.
local MOST = 10
-- A job that snoozes, or is handed back, spends no attempt.
local IS_LISTED = { retry = true, dead = true, discarded = true, cancelled = true }

local function ended(job, state, ended_at, problem)
  return { job.attempt, state, job.node, math.floor(ended_at / 1000) - job.took_ms, job.took_ms, problem or '' }
end

-- Of a record that says running. If its node has lost the job, that is `enqueued` again.
local function unfinished(record, state)
  return { record.attempt or 0, state, record.node or '', math.floor(record.changed_at / 1000), -1, '' }
end

local function add(job, attempt)
  local list = job.notes.attempts or {}
  list[#list + 1] = attempt
  if #list > MOST then table.remove(list, 1) end
  records.note(job, 'attempts', list)
end

-- The job's record says running, but that attempt has ended with its node.
function attempts.add_interrupted(job, record) add(job, unfinished(record, 'enqueued')) end

local function was_interrupted(job, record)
  return job.is_unrun or record.node ~= job.node or job.crashes and not search.is_running(record)
end

-- For jobs that a node is about to let go of. `records.attach` has said which `is_unrun`, and has given
-- each whose record said running that record, as `published`.
function attempts.add_interruptions(list)
  for _, job in ipairs(list) do
    local record = job.id and job.track and job.published
    if record and was_interrupted(job, record) then attempts.add_interrupted(job, record) end
  end
end

-- For the same jobs once they have moved, since a cancel may have changed their outcomes.
function attempts.add_endings(list)
  for _, job in ipairs(list) do
    if job.id and job.track and job.outcome ~= 'succeeded' then
      if IS_LISTED[job.outcome] and job.node and not job.is_unrun then
        local problem = job.outcome ~= 'cancelled' and job.error
        add(job, ended(job, job.outcome, records.tick(), problem and reasons.clip(problem)))
      end
      job.node = nil
    end
  end
end

-- All of them as JSON, oldest first; or nothing. `state` is that of the job's status.
function attempts.encode(job, state)
  local list = { unpack(job.notes.attempts or {}) }
  if job.queue and job.state == 'running' then
    list[#list + 1] = unfinished(job, state)
  elseif job.state == 'succeeded' and (job.node or '') ~= '' then
    list[#list + 1] = ended(job, state, job.changed_at)
  end
  return list[1] and cjson.encode(list) or nil
end

return attempts
