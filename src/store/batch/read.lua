-- Describes batches: the one with `id`, or `limit` of them from `offset`, those under way first.
--
-- Reply: count (of all that are listed), and batches: the fields of each, with its counts.

require('ending/hooks')
local batches = require('batch/batches').batches
local status_key = require('status/records').status_key

local live, ended, since = key('reverk:batches'), key('reverk:batches-ended'), string.format('%.3f', now())
local ids, count = { request.id }, 0
if not request.id then
  local under_way = call('ZCARD', live)
  count = under_way + call('ZCOUNT', ended, since, '+inf')
  local function add(set, first, last)
    for _, id in ipairs(first <= last and call('ZREVRANGE', set, whole(first), whole(last)) or {}) do ids[#ids + 1] = id end
  end
  local last = math.min(count, request.offset + request.limit) - 1
  add(live, request.offset, last)
  add(ended, math.max(0, request.offset - under_way), last - under_way)
end

local found = {}
for _, id in ipairs(ids) do
  local fields = call('HGETALL', batches.key(id))
  if #fields > 0 and call('EXISTS', status_key(id)) == 1 then
    local about = { id = id, counts = named(batches.counts(id)) }
    for i = 1, #fields, 2 do about[fields[i]] = fields[i + 1] end
    found[#found + 1] = named(about)
  end
end
return named({ count = count, batches = found })
