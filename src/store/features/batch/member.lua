-- A job, or a batch, as a member of a batch. Its condition is that the batch has started.
--
-- `reverk:batch-visits:ID` lists in order the members that have records, which the batch visits when it
-- starts or is cancelled. Any other member is in a queue, and the node that takes it asks about a cancel.

local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')
local tally = require('features/batch/tally')

local member = {}
local REASON = 'its batch was cancelled'

local function batch_id_of(job) return job.batch end

local function for_each_batch(list, act)
  local by_batch, ids = jobs.sort_by(list, batch_id_of)
  records.load(ids)
  for _, id in ipairs(ids) do
    local batch = tally.batch(id)
    if batch then act(batch, by_batch[id]) end
  end
end

local function reach(batch, list, is_wanted)
  local scored, serial = {}, batch.notes.reached or 0
  for _, job in ipairs(list) do
    if is_wanted(job) then
      serial = serial + 1
      scored[#scored + 1], scored[#scored + 2] = serial, job.id
    end
  end
  if #scored == 0 then return end
  call('ZADD', tally.key(batch.id, 'visits'), 'NX', unpack(scored))
  records.note(batch, 'reached', serial)
end

local function unreach(batch, list, is_unwanted)
  local ids = {}
  for _, job in ipairs(list) do
    if (job.has_record or job.is_changed) and is_unwanted(job) then ids[#ids + 1] = job.id end
  end
  if #ids > 0 then call('ZREM', tally.key(batch.id, 'visits'), unpack(ids)) end
end

local function is_tracked(job) return job.track end

-- Two members with one id would be counted as one.
function member.holder(job)
  return call('HEXISTS', tally.key(job.batch, 'pending'), tally.id_of(job)) == 1 and job.id
end

-- A batch that was cancelled may be made again with the same ids.
function member.replaces(job, record) return record.state == 'cancelled' and record.batch and record.batch ~= job.batch end

function member.refuse(list)
  for _, id in ipairs(select(2, jobs.sort_by(list, batch_id_of))) do
    local batch = tally.batch(id)
    if not batch then return 'no batch has the id ' .. id end
    local phase = batch.notes.phase
    -- The producer of a batch that was cancelled while open has done nothing wrong.
    if jobs.IS_ENDED[batch.state] and phase ~= 'open' then
      return 'batch ' .. id .. (phase == 'abandoned' and ' was abandoned' or ' is complete, and takes no more members')
    end
  end
end

function member.check(list) for_each_batch(list, tally.check) end

function member.admit(list)
  for_each_batch(list, function(batch, members)
    tally.add(batch, members)
    reach(batch, members, is_tracked)
    if batch.notes.phase == 'open' then records.note(batch, 'touched_ms', math.floor(now() * 1000)) end
  end)
end

function member.revive(list)
  for_each_batch(list, function(batch, members)
    for _, job in ipairs(members) do tally.mend(batch, tally.id_of(job)) end
    reach(batch, members, is_tracked)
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

function member.holds_up(job) return job.batch end

local function is_set_aside(job) return not job.track and job.state ~= 'enqueued' end
local function is_back_in_queue(job) return not job.track and job.state == 'enqueued' end

function member.moved(list)
  for_each_batch(list, function(batch, members)
    unreach(batch, members, is_back_in_queue)
    reach(batch, members, is_set_aside)
    for _, job in ipairs(members) do
      if job.notes.pins or is_set_aside(job) then records.pin(job, 'member', is_set_aside(job)) end
    end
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

local function is_not_kept(job) return not records.is_kept(job) end

-- An inner batch counts itself, once its callbacks have ended.
function member.finish(list)
  for_each_batch(list, function(batch, members)
    local counted = {}
    for _, job in ipairs(members) do counted[#counted + 1] = not job.is_batch and job or nil end
    unreach(batch, members, is_not_kept)
    if #counted > 0 then tally.count(batch, counted) end
  end)
  for _, job in ipairs(list) do
    if job.notes.pins then records.pin(job, 'member', false) end
  end
end

function member.forget(list)
  for_each_batch(list, function(batch, members)
    unreach(batch, members, is_not_kept)
    for _, job in ipairs(members) do
      if not job.is_batch then tally.give_up(batch, tally.id_of(job)) end
    end
  end)
end

function member.spares(job) return tally.is_awaited(tally.batch(job.batch)) end

return member
