-- A job, or a batch, as a member of a batch. Its condition is that the batch has started.
--
-- `reverk:batch-visits:ID` lists in order the members that have records, which the batch visits when it
-- starts or is cancelled. Any other member is in a queue, and the node that takes it asks about a cancel.

local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')
local tally = require('features/batch/tally')

local member = { takes_runs = true }
local REASON = 'its batch was cancelled'

local function for_each_batch(list, act)
  local by_batch, ids = jobs.sort_by(list, 'batch')
  records.load(ids)
  for _, id in ipairs(ids) do
    local batch = tally.batch(id)
    if batch then act(batch, by_batch[id]) end
  end
end

local function add_visits(batch, list)
  if not list[1] then return end
  local scored, serial, ids = {}, batch.notes.reached or 0, jobs.each(list, 'id')
  for i = 1, #ids do scored[2 * i - 1], scored[2 * i] = serial + i, ids[i] end
  call('ZADD', tally.key(batch.id, 'visits'), 'NX', unpack(scored))
  records.note(batch, 'reached', serial + #ids)
end

local function remove_visits(batch, list)
  if list[1] then call('ZREM', tally.key(batch.id, 'visits'), unpack(jobs.each(list, 'id'))) end
end

local function is_untracked(job) return not job.track end
local function lacks_record(job) return not (job.has_record or job.is_changed) end
local function needs_no_change(job) return job.track or job.state == 'enqueued' and lacks_record(job) end

-- The jobs that fail a test.
local function but(list, passes) return (select(2, jobs.split(list, passes))) end

-- Two members with one id would be counted as one.
function member.holder(job)
  return call('HEXISTS', tally.key(job.batch, 'pending'), tally.id_of(job)) == 1 and job.id
end

-- A batch that was cancelled may be made again with the same ids.
function member.replaces(job, record)
  return record.state == 'cancelled' and record.batch and record.batch ~= job.batch
end

function member.refuse(list)
  for _, id in ipairs(select(2, jobs.sort_by(list, 'batch'))) do
    local batch = tally.batch(id)
    if not batch then return 'no batch has the id ' .. id end
    local phase = batch.notes.phase
    -- The producer of a batch that was cancelled while open has done nothing wrong.
    if jobs.IS_ENDED[batch.state] and phase ~= 'open' then
      return 'batch ' .. id .. (phase == 'abandoned' and ' was abandoned' or ' is complete, and takes no more members')
    end
  end
end

-- A member that waits for its turn may need a pin, which a run cannot have.
function member.set_apart(list, set_apart)
  for _, job in ipairs(list) do
    for i = 1, job.sequence and jobs.count(job) or 0 do set_apart(job, i) end
  end
end

function member.check(list) for_each_batch(list, tally.check) end

function member.admit(list)
  for_each_batch(list, function(batch, members)
    -- A member that is made again under the id of one that failed takes that one's place.
    local has_failures = jobs.in_use.may_have_record and call('EXISTS', tally.key(batch.id, 'failed')) == 1
    for _, job in ipairs(has_failures and members or {}) do
      if job.may_have_record then tally.mend(batch, tally.id_of(job)) end
    end
    tally.add(batch, members)
    add_visits(batch, but(members, is_untracked))
    if batch.notes.phase == 'open' then records.note(batch, 'touched_ms', math.floor(now() * 1000)) end
  end)
end

function member.revive(list)
  for_each_batch(list, function(batch, members)
    for _, job in ipairs(members) do tally.mend(batch, tally.id_of(job)) end
    add_visits(batch, but(members, is_untracked))
  end)
end

function member.hold(list, hold)
  for_each_batch(list, function(batch, members)
    local verdict = records.is_kept(batch) and 'keep' or tally.is_cancelled(batch) and 'drop'
      or batch.state == 'blocked' and 'wait'
    for _, job in ipairs(verdict and members or {}) do hold(job, verdict, REASON) end
  end)
end

function member.waits_for(job, add)
  local batch = tally.batch(job.batch)
  if batch and (batch.state == 'blocked' or records.is_kept(batch)) then add(batch.id, true) end
end

function member.holds_up(job, add) add(job.batch) end

local function is_enqueued(job) return job.state == 'enqueued' end

-- A member that is not tracked has a record only while it is outside its queue.
function member.moved(list)
  if jobs.in_use.is_newly_tracked then for_each_batch(but(list, is_untracked), add_visits) end
  for_each_batch(but(list, needs_no_change), function(batch, members)
    local enqueued, set_aside = jobs.split(members, is_enqueued)
    remove_visits(batch, enqueued)
    add_visits(batch, set_aside)
    for _, job in ipairs(members) do records.pin(job, 'member', not is_enqueued(job)) end
  end)
end

function member.overrule(list)
  for_each_batch(list, function(batch, members)
    for _, job in ipairs(members) do
      local outcome = job.outcome
      if outcome == 'cancelled' or outcome ~= 'succeeded' and tally.is_cancelled(batch) then
        job.outcome, job.error = 'cancelled', job.error and outcome == 'cancelled' and job.error or REASON
      end
    end
  end)
end

local function is_job(job) return not job.is_batch end

-- An inner batch counts itself, once its callbacks have ended.
function member.finish(list)
  local recorded = but(list, lacks_record)
  for _, job in ipairs(recorded) do records.pin(job, 'member', false) end
  for_each_batch(but(recorded, records.is_kept), remove_visits)
  -- A batch always has a record.
  for_each_batch(recorded[1] and jobs.split(list, is_job) or list, tally.count)
end

function member.forget(list)
  for_each_batch(list, function(batch, members)
    remove_visits(batch, members)
    for _, job in ipairs(members) do
      if not job.is_batch then tally.give_up(batch, tally.id_of(job)) end
    end
  end)
end

function member.spares(job) return tally.is_awaited(tally.batch(job.batch)) end

return member
