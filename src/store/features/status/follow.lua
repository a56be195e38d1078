-- Publishes that a node's tracked jobs are running, and their progress, and tells it which to stop.
--
-- Request: node, and jobs, each with id, and unless that is its batch's: queue, attempt, is_new (if this
--   is the first word of the run), progress?.
-- Reply: for each job, 1 if it has been cancelled, or else 0.

require('migration/gate').pass()
local jobs = require('lifecycle/jobs')
local parse = require('lifecycle/parse')
local records = require('lifecycle/records')
local search = require('lifecycle/search')

allow_over_maxmemory()
local node = request.node
local epoch = call('HGET', key('reverk:session', node), 'epoch')

local function is_published(job)
  return job and job.state == 'running' and job.node == node and job.notes.epoch == epoch
end

-- This request may be late, or its node reaped, so the node's list has to show that it holds the job.
local function publish(job, run)
  local bytes = search.find(in_progress_key(run.queue, node), run.id)
  -- If the list is too long to tell, only a job that is known to be on its way to a node is published.
  local is_expected = job and (job.state == 'enqueued' or job.state == 'running')
  if bytes == false or not (bytes or is_expected) then return job end
  if not job then
    -- Another program has pushed it.
    job = parse.job(bytes, run.queue)
    records.begin(job)
  end
  if job.state == 'running' and (job.node ~= node or run.is_new) then
    require('lifecycle/attempts').add_interrupted(job, job)
  end
  records.set(job, 'running')
  job.node, job.attempt = node, run.attempt
  records.note(job, 'epoch', epoch)
  records.note(job, 'may_return', nil)
  return job
end

local function follow(run)
  local job = records.get(run.id)
  if job and (job.state == 'blocked' or records.is_kept(job)) then return false end
  if job and job.state == 'cancelled' then return true end
  if run.queue and epoch and not is_published(job) then job = publish(job, run) end
  if run.progress and is_published(job) then records.note(job, 'progress', run.progress) end
  return job and job.notes.cancel
end

local verdicts = {}
pcall(records.load, jobs.each(request.jobs, 'id'))
for i, run in ipairs(request.jobs) do
  -- One broken key must not keep the other jobs from being told.
  local ok, is_cancelled = pcall(follow, run)
  verdicts[i] = ok and is_cancelled and 1 or 0
end
records.flush()
return verdicts
