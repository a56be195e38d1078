-- A duplicate that `is_followed`: it is a member of a batch, or a later job comes after its id. What
-- follows it must wait for the job that does its work, so it leaves a *stand-in*: a job without bytes
-- that comes after that one, and succeeds as soon as it is released.

local jobs = require('lifecycle/jobs')

local duplicate = {}

-- `holder` is the record of the job that does the work, if it has one.
function duplicate.stand_in(job, holder)
  local batch = not (holder and holder.batch == job.batch) and job.batch or nil
  local keeps_id = job.is_awaited and job.holder ~= job.id
  if not (batch or keeps_id) then return nil end
  return jobs.new({
    track = true, class = job.class, keep_ms = job.keep_ms, batch = batch,
    stands_for = job.holder, counts_as = not keeps_id and job.holder or nil,
  }, {
    id = keeps_id and job.id or job.holder .. '@' .. batch, after = { job.holder },
    may_have_record = not keeps_id, may_close_cycle = batch and true,
  })
end

return duplicate
