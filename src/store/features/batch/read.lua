-- Describes batches: the one with `id`, or `limit` of them from `offset`, those under way first.
--
-- Reply: count (of all that are listed), and batches: the fields of each, with its counts.

local records = require('lifecycle/records')
local tally = require('features/batch/tally')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

require('migration/gate').pass_if_used()
local live, ended = key('reverk:batches'), key('reverk:batches-ended')
local ids, count = { request.id }, 0
if not request.id then
  local under_way = call('ZCARD', live)
  count = under_way + call('ZCARD', ended)
  local function add(set, first, last)
    for _, id in ipairs(first <= last and call('ZREVRANGE', set, whole(first), whole(last)) or {}) do
      ids[#ids + 1] = id
    end
  end
  local last = math.min(count, request.offset + request.limit) - 1
  add(live, request.offset, last)
  add(ended, math.max(0, request.offset - under_way), last - under_way)
end

local function seconds(microseconds) return string.format('%.6f', microseconds / 1e6) end

local found = {}
records.load(ids)
for _, id in ipairs(ids) do
  local batch = tally.batch(id)
  if batch then
    local notes, callbacks = batch.notes, batch.notes.callbacks or {}
    found[#found + 1] = named({
      id = id, name = batch.name, parent = batch.batch, state = batch.state, phase = notes.phase,
      cancel = notes.cancel, error = notes.error, counts = named(tally.counts(batch)),
      on_complete = callbacks.complete and callbacks.complete.id,
      on_success = callbacks.success and callbacks.success.id,
      created_at = seconds(batch.created_at), ended_at = IS_ENDED[batch.state] and seconds(batch.changed_at) or nil,
    })
  end
end
return named({ count = count, batches = found })
