-- Reads members that have succeeded, or failed.
--
-- Request: id, offset, have_failed; after?, the last failed member read, which holds its place
--   better than the offset does while others are retried.
-- Reply: nil if there is no such batch; else for each an id, a zero byte, and its result or error.

local tally = require('features/batch/tally')

local id, MOST, MOST_BYTES = request.id, 500, 1024 * 1024
if not tally.batch(id) then return false end
if not request.have_failed then
  -- Far into a long list each command has a way to walk, so short entries are read in runs.
  local entries, bytes = {}, 0
  repeat
    local length = #entries > 0 and bytes < 256 * #entries and 16 or 1
    local first = request.offset + #entries
    local run = call('LRANGE', tally.key(id, 'succeeded'), whole(first), whole(first + length - 1))
    for _, entry in ipairs(run) do entries[#entries + 1], bytes = entry, bytes + #entry end
  until #run < length or #entries >= MOST or bytes >= MOST_BYTES
  return entries
end

local failed = tally.key(id, 'failed')
local score = request.after and call('ZSCORE', failed, request.after)
local offset = request.offset
if score then
  offset = call('ZCOUNT', failed, '-inf', '(' .. score)
  for _, tie in ipairs(call('ZRANGEBYSCORE', failed, score, score)) do
    offset = offset + 1
    if tie == request.after then break end
  end
end
local members = call('ZRANGE', failed, whole(offset), whole(offset + MOST - 1))
for i, error_text in ipairs(#members > 0 and call('HMGET', tally.key(id, 'errors'), unpack(members)) or {}) do
  members[i] = members[i] .. '\0' .. (error_text or '')
end
return members
