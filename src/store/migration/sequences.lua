-- Turns each sequence's list of jobs into a list of ids and a record for each blocked job. It goes from
-- the back, so that an older node that still takes from the front does no harm.

local converted = require('migration/converted')
local entries = require('migration/entries')
local fences = require('migration/fences')
local records = require('lifecycle/records')
local turns = require('features/sequence/turns')
local work = require('lifecycle/work')

local sequences = {}
-- For this long, an older node that finishes a sequence's first job gets an error, and keeps the job.
local FENCE_MS = 7 * 86400000

local function is_left_behind(record) return record and record.state == 'cancelled' and record.notes.cancel end

-- The id under which an entry behind the first goes on waiting.
local function blocked_id(entry, first_id)
  local record = converted.get(entry.id)
  if is_left_behind(record) and record.is_unclaimed then
    record.notes.cancel, record.is_unclaimed = nil, nil
    return records.pin(record, 'left behind', false)
  elseif record and record.is_unclaimed and record.was_in_line and record.body == entry.bytes then
    record.is_unclaimed = nil
    return record.id
  end
  return converted.block(entry, entry.id == first_id or call('ZSCORE', fences.FIRSTS, entry.id)).id
end

-- Returns whether it has come to the first job.
local function convert(name, since)
  local old, ids = entries.list_key(name), {}
  local left, first_id = tonumber(redis.pcall('LLEN', old)) or 0, entries.first_id(name)
  if left == 0 then return true end
  while left > 1 and work.has_room() do
    left = left - 1
    local id = blocked_id(entries.in_sequence(call('LINDEX', old, left)), first_id)
    ids[#ids + 1] = id
  end
  if left == 1 and first_id and not is_left_behind(converted.get(first_id)) then ids[#ids + 1] = first_id end
  converted.write()
  if #ids > 0 then call('LPUSH', turns.key(name), unpack(ids)) end
  if left > 1 then
    call('LTRIM', old, 0, left - 1)
    return false
  end

  call('SET', old, 'migrated', 'PX', FENCE_MS)
  local first = call('LINDEX', turns.key(name), 0)
  if first then call('ZADD', turns.INDEX, since ~= turns.HALTED and since or whole(now()), name) end
  if first and first ~= first_id then work.at('review', first, 0) end
  return true
end

function sequences.convert()
  while work.spend(1) do
    local name, since = unpack(call('ZRANGE', fences.SEQUENCES, 0, 0, 'WITHSCORES'))
    if not name then return end
    if convert(name, since) then call('ZREM', fences.SEQUENCES, name) end
  end
  return ''
end

return sequences
