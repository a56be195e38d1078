-- `place_job` puts a job where it waits to run. Enqueue, promotion, an operator's retry and the
-- release of a blocked job all call it, and features register here what they do on the way.
--
-- A hook has any of:
--   check(job)          As an effect's. Callers that can still leave the job where it is call
--                       `check_placing` first.
--   hold(job)           Returns true if it keeps the job, to place it later. Hooks are asked in the
--                       order of `FEATURES`, and again when it is placed.
--   push(job)           Returns true if it has put a job that is ready somewhere else than `queue:QUEUE`.
--   withdraw(job, state)  Returns true if it has removed a cancelled job from where it had put it. The
--                       job has the `receipt` that `hold` gave it.
--   placed(job, state)  The job is now blocked, scheduled or enqueued.
--
-- `job` has id, extras, queue and bytes, and:
--   due, whole_seconds  when it may run, in epoch seconds, if not at once
--   is_new              true in its enqueue
--   was_dead            true if an operator has taken it out of `dead`

local add_due = require('shared/sets').add_due

local placing = {}
local function on_place(hook) placing[#placing + 1] = hook end

local function is_early(job) return job.due and job.due > now() end

local accepts = {}
local function check_placing(job)
  local is_set = is_early(job)
  local target = is_set and key('schedule') or key('queue', job.queue)
  accepts[target] = accepts[target] or call(is_set and 'ZCARD' or 'LLEN', target)
  for _, hook in ipairs(placing) do
    if hook.check then hook.check(job) end
  end
end

local is_listed = {}
local function store_job(job)
  for _, hook in ipairs(placing) do
    if hook.hold and hook.hold(job) then return 'blocked' end
  end
  if is_early(job) then
    job.bytes = add_due(key('schedule'), job.due, job.whole_seconds, job.bytes)
    return 'scheduled'
  end
  is_listed[job.queue] = is_listed[job.queue] or redis.pcall('SADD', key('queues'), job.queue)
  for _, hook in ipairs(placing) do
    if hook.push and hook.push(job) then return 'enqueued' end
  end
  call('LPUSH', key('queue', job.queue), job.bytes)
  return 'enqueued'
end

local function place_job(job)
  local state = store_job(job)
  for _, hook in ipairs(placing) do
    if hook.placed then hook.placed(job, state) end
  end
end

return {
  accepts = accepts,
  check_placing = check_placing,
  place_job = place_job,
  on_place = on_place,
  placing = placing,
}
