-- One step of a scan of all records.
--
-- Request: cursor, keys (how many to look at).
-- Reply: cursor; queues (those that the records name); and placed, each { id, version, queue }, for
--   the tracked jobs that should be in a queue, a set or a node's list.

local records = require('lifecycle/records')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local stem = records.key('')
local pattern = string.gsub(stem, '[%*%?%[%]\\]', '\\%0') .. '*'
local page = call('SCAN', request.cursor, 'MATCH', pattern, 'COUNT', request.keys)
local queues, is_named, placed = {}, {}, {}
for _, name in ipairs(page[2]) do
  local job = records.get(string.sub(name, #stem + 1))
  local queue = job and job.track and job.queue
  if queue and (job.notes.cancel or job.state ~= 'blocked' and not IS_ENDED[job.state]) then
    placed[#placed + 1] = { job.id, whole(job.changed_at), queue }
  end
  if queue and not is_named[queue] then queues[#queues + 1], is_named[queue] = queue, true end
end
return named({ cursor = page[1], queues = queues, placed = placed })
