-- Names a stretch of the batches: those under way, newest first, and then those that have ended. With
-- `failing`, it names only those among the newest of each kind that have failed or have failed members.
--
-- Request: offset, most, failing.
-- Reply: { how many there are in all, for each { id, name } }. The name is nil for one that has expired.

local records = require('lifecycle/records')
local tally = require('features/batch/tally')

require('migration/gate').pass_if_used()
local live, ended = key('reverk:batches'), key('reverk:batches-ended')
local under_way, ids, rows = call('ZCARD', live), {}, {}
local function add(set, first, last)
  if first > last then return end
  for _, id in ipairs(call('ZREVRANGE', set, whole(first), whole(last))) do ids[#ids + 1] = id end
end
local last = request.offset + request.most - 1
add(live, request.offset, last)
add(ended, math.max(0, request.offset - under_way), request.failing and last or last - under_way)

local function is_failing(batch)
  if not batch or batch.state == 'succeeded' or tally.is_cancelled(batch) then return false end
  return batch.state == 'dead' or call('ZCARD', tally.key(batch.id, 'failed')) > 0
end

records.load(ids)
for _, id in ipairs(ids) do
  local batch = tally.batch(id)
  if not request.failing or is_failing(batch) then rows[#rows + 1] = { id, batch and batch.name or false } end
end
return { under_way + call('ZCARD', ended), rows }
