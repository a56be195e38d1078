-- Converts each batch's members, and completes its record. Inner batches come before those around them.

local converted = require('migration/converted')
local entries = require('migration/entries')
local jobs = require('lifecycle/jobs')
local parse = require('lifecycle/parse')
local place = require('lifecycle/place')
local reasons = require('lifecycle/reasons')
local records = require('lifecycle/records')
local tally = require('features/batch/tally')
local work = require('lifecycle/work')

local batches = {}
local STATES = { S = 'scheduled', R = 'retry' }

-- A pending member's field said where it was: T or B if it had a status, H and the packed job if the
-- batch held it, or S or R and its bytes as they were last put in `schedule` or `retry`.
local function member_with_record(id, how)
  local kind, rest = string.sub(how, 1, 1), string.sub(how, 2)
  if kind == 'T' or kind == 'B' then return id end
  local job
  if kind == 'H' then
    job = converted.block(entries.packed(rest))
  elseif STATES[kind] and call('ZSCORE', key(place.SETS[STATES[kind]]), rest) and not records.get(id) then
    job = parse.job(rest)
    records.begin(job)
    records.set(job, STATES[kind], rest)
  else
    return nil
  end
  records.pin(job, 'member', true)
  return job.id
end

-- Returns whether it is done.
local function convert_members(batch)
  local old, pending = key('reverk:batch-reach', batch.id), tally.key(batch.id, 'pending')
  local serial, taken, visits, ids = batch.notes.reached or 0, 0, {}, {}
  while work.has_room() do
    local id = call('LINDEX', old, -taken - 1)
    if not id then break end
    local how = not ids[id] and call('HGET', pending, id) or ''
    local new_id = member_with_record(id, how)
    if how ~= '' then ids[id] = new_id or id end
    if new_id then
      serial = serial + 1
      visits[#visits + 1], visits[#visits + 2] = serial, new_id
    end
    taken = taken + 1
    work.spend(1.5, #how)
  end
  if #visits > 0 then
    records.note(batch, 'reached', serial)
    call('ZADD', tally.key(batch.id, 'visits'), 'NX', unpack(visits))
  end
  converted.write()
  for id, new_id in pairs(ids) do
    call('HSET', pending, new_id, '')
    if new_id ~= id then call('HDEL', pending, id) end
  end
  call('LTRIM', old, 0, -taken - 1)
  return call('EXISTS', old) == 0
end

local function move_results(from, to)
  local result = call('LINDEX', from, 0)
  while result and work.spend(0.25, 2 * #result) do
    call('RPUSH', to, result)
    call('LTRIM', from, 1, -1)
    result = call('LINDEX', from, 0)
  end
  return not result
end

-- The results had an expiry, which only a new key is rid of. Returns whether it is done.
local function renew_results(batch)
  local results, aside = tally.key(batch.id, 'succeeded'), key('reverk:migration', 'results')
  return (call('PTTL', results) < 0 or move_results(results, aside)) and move_results(aside, results)
end

local function note_callbacks(batch)
  for _, callback in pairs(batch.notes.callbacks or {}) do
    -- A record that has expired had ended.
    local record = converted.get(callback.id) or { state = 'succeeded', notes = {} }
    if jobs.IS_ENDED[record.state] then
      callback.state, callback.may_return = record.state, record.notes.may_return
      callback.error = record.notes.error and reasons.clip(record.notes.error)
    end
  end
end

local function complete(batch)
  local notes, counts, is_ended = batch.notes, tally.counts(batch), jobs.IS_ENDED[batch.state]
  local is_lost = notes.phase == 'abandoned' or counts.cancelled > 0 or counts.failed > (notes.mendable or 0)
  records.note(batch, 'mendable', nil)
  records.note(batch, 'is_lost', is_lost or nil)
  records.note(batch, 'may_return', batch.state == 'dead' and not is_lost or nil)
  records.note(batch, 'visited', 0)
  note_callbacks(batch)

  local outer = is_ended and batch.batch and tally.batch(batch.batch)
  if outer and call('HEXISTS', tally.key(outer.id, 'pending'), batch.id) == 0 then
    records.note(batch, 'reported', batch.state .. (notes.may_return and ', may return' or ''))
    if notes.may_return then records.note(outer, 'mendable', (outer.notes.mendable or 0) + 1) end
  end
  local list = key(is_ended and 'reverk:batches-ended' or 'reverk:batches')
  call('ZADD', list, whole(is_ended and batch.changed_at or batch.created_at), batch.id)
end

function batches.convert()
  while work.spend(5) do
    local id = call('ZREVRANGE', converted.BATCHES, 0, 0)[1]
    if not id then return end
    local batch = tally.batch(id)
    if batch and not (convert_members(batch) and renew_results(batch)) then break end
    -- One that has expired meanwhile may have left results aside.
    if batch then complete(batch) else call('DEL', key('reverk:migration', 'results')) end
    converted.write()
    work.at('batch', id, 0)
    call('ZREM', converted.BATCHES, id)
  end
  return ''
end

return batches
