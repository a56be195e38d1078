-- How a batch's members stand. A member is in exactly one of these, or is counted in the note `dropped`:
--
--   reverk:batch-pending:ID    a hash of those that have not ended
--   reverk:batch-succeeded:ID  a list, each entry an id, a zero byte and a result
--   reverk:batch-failed:ID     ids by the time of their failure, with reverk:batch-errors:ID
--   reverk:batch-kept:ID       those that are cancelled, but may return
--
-- The batch is *lost* once some member has ended badly for good, so that it can no longer succeed.

local jobs = require('lifecycle/jobs')
local reasons = require('lifecycle/reasons')
local records = require('lifecycle/records')
local work = require('lifecycle/work')
local IS_ENDED = jobs.IS_ENDED

local tally = {}

local function key_of(id, part) return key('reverk:batch-' .. part, id) end
tally.key = key_of

-- The batch with this id, unless it has expired.
function tally.batch(id)
  local batch = records.get(id)
  return batch and batch.is_batch and batch or nil
end

function tally.is_cancelled(batch) return batch.notes.cancel or batch.state == 'cancelled' end

-- Whether other jobs wait for this batch to succeed, or for one around it, and it still can.
function tally.is_awaited(batch)
  if not batch or batch.notes.is_lost or tally.is_cancelled(batch) then return false end
  local pins = batch.notes.pins or {}
  return pins.dependants or pins.callbacks or batch.batch and tally.is_awaited(tally.batch(batch.batch))
end

function tally.pending(batch) return call('HLEN', key_of(batch.id, 'pending')) end

function tally.counts(batch)
  return {
    pending = tally.pending(batch),
    succeeded = call('LLEN', key_of(batch.id, 'succeeded')),
    failed = call('ZCARD', key_of(batch.id, 'failed')),
    cancelled = (batch.notes.dropped or 0) + call('ZCARD', key_of(batch.id, 'kept')),
  }
end

function tally.check(batch)
  if batch.is_checked then return end
  tally.counts(batch)
  call('HLEN', key_of(batch.id, 'errors'))
  call('ZCARD', key_of(batch.id, 'visits'))
  batch.is_checked = true
end

-- A job that stands in for a duplicate is counted under the id of the job that does its work.
function tally.id_of(job) return job.counts_as or job.id end

-- The same for many. The second list gives the index at which the ids of each job or run end.
local function ids_of(list)
  local ids, ends, count = jobs.each(list, 'id'), {}, 0
  for i = 1, #list do
    local job = list[i]
    count = count + jobs.count(job)
    ids[count], ends[i] = job.counts_as or ids[count], count
  end
  return ids, ends
end

function tally.add(batch, list)
  local fields, ids = {}, ids_of(list)
  for i = 1, #ids do fields[2 * i - 1], fields[2 * i] = ids[i], '' end
  call('HSET', key_of(batch.id, 'pending'), unpack(fields))
end

local function lose(batch)
  if batch.notes.is_lost then return end
  records.note(batch, 'is_lost', true)
  work.add('batch', batch.id)
end

-- A member that had failed, or was kept, is pending again. Returns whether it was either.
function tally.mend(batch, id)
  if tally.is_cancelled(batch) then return false end
  local removed = call('ZREM', key_of(batch.id, 'failed'), id) + call('ZREM', key_of(batch.id, 'kept'), id)
  if removed == 0 then return false end
  call('HDEL', key_of(batch.id, 'errors'), id)
  tally.add(batch, { { id = id } })
  if IS_ENDED[batch.state] then require('lifecycle/release').revive({ batch }) end
  return true
end

-- A member that had failed, or was kept, never will return.
function tally.give_up(batch, id)
  if call('ZREM', key_of(batch.id, 'kept'), id) == 1 then
    records.note(batch, 'dropped', (batch.notes.dropped or 0) + 1)
    lose(batch)
  elseif call('ZSCORE', key_of(batch.id, 'failed'), id) then
    lose(batch)
  end
end

local function count_failure(batch, id, job)
  local time, may_return = string.format('%.6f', records.tick() / 1e6), job.notes.may_return
  if job.state ~= 'cancelled' then
    call('ZADD', key_of(batch.id, 'failed'), time, id)
    call('HSET', key_of(batch.id, 'errors'), id, reasons.clip(job.notes.error or ''))
  elseif may_return then
    call('ZADD', key_of(batch.id, 'kept'), time, id)
  else
    records.note(batch, 'dropped', (batch.notes.dropped or 0) + 1)
  end
  if not may_return then lose(batch) end
end

-- Counts members that have ended, each once however often it is told. A failed member may succeed
-- without having been revived, if Sidekiq's tools have retried it.
function tally.count(batch, list)
  local pending, ids, ends = key_of(batch.id, 'pending'), ids_of(list)
  local were_pending, given, results, seen = call('HMGET', pending, unpack(ids)), jobs.each(list, 'result'), {}, {}
  for i = 1, #list do
    local has_succeeded = list[i].state == 'succeeded'
    for at = (ends[i - 1] or 0) + 1, ends[i] do
      local id = ids[at]
      if not seen[id] and (were_pending[at] or has_succeeded and tally.mend(batch, id)) then
        seen[id] = true
        if has_succeeded then
          results[#results + 1] = id .. '\0' .. (given[at] or '')
        else
          count_failure(batch, id, list[i])
        end
      end
    end
  end
  if #results > 0 then call('RPUSH', key_of(batch.id, 'succeeded'), unpack(results)) end
  if call('HDEL', pending, unpack(ids)) > 0 and tally.pending(batch) == 0 then work.add('batch', batch.id) end
end

-- Deletes the keys of a batch that has expired, a chunk at a time. Returns whether it is done.
function tally.clear(id)
  local CHUNK = 500
  repeat
    local failed = call('ZRANGE', key_of(id, 'failed'), 0, CHUNK - 1)
    if #failed > 0 then call('HDEL', key_of(id, 'errors'), unpack(failed)) end
    for _, part in ipairs({ 'failed', 'kept', 'visits' }) do call('ZREMRANGEBYRANK', key_of(id, part), 0, CHUNK - 1) end
    call('LTRIM', key_of(id, 'succeeded'), 4 * CHUNK, -1)
    if call('EXISTS', key_of(id, 'failed'), key_of(id, 'kept'), key_of(id, 'visits'), key_of(id, 'succeeded')) == 0 then
      call('DEL', key_of(id, 'pending'))
      return true
    end
  until not work.spend(100)
  return false
end

return tally
