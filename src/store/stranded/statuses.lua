-- One step of a scan of all statuses.
--
-- Request: cursor, keys (how many to look at).
-- Reply: cursor; queues (those that the statuses name); and placed, each { id, version, queue }, for
--   the jobs that should be in a queue, a set or a node's list.

local sequence_key = require('sequence/entries').sequence_key
local status_key = require('status/records').status_key
local status_of = require('status/records').status_of
local status_version = require('stranded/version').status_version

local stem = status_key('')
local pattern = string.gsub(stem, '[%*%?%[%]\\]', '\\%0') .. '*'
local page = call('SCAN', request.cursor, 'MATCH', pattern, 'COUNT', request.keys, 'TYPE', 'hash')
local queues, is_named, placed = {}, {}, {}
for _, name in ipairs(page[2]) do
  local id = string.sub(name, #stem + 1)
  local status, fields = status_of(id), call('HMGET', name, 'queue', 'sequence')
  local queue, is_placed = fields[1], false
  if status and status.is_ended then
    -- A cancelled copy may also lie in its sequence.
    is_placed = status.cancel and not (fields[2] and call('EXISTS', sequence_key(fields[2])) == 1)
  elseif status then
    is_placed = status.state ~= 'blocked' and call('HEXISTS', name, 'job') == 1
  end
  if queue and is_placed then placed[#placed + 1] = { id, status_version(id), queue } end
  if queue and not is_named[queue] then queues[#queues + 1], is_named[queue] = queue, true end
end
return named({ cursor = page[1], queues = queues, placed = placed })
