-- Moves a stored entry on from a tick that made no job, unless another node has dealt with it.
--
-- Request: tick ({ name, due, revision, next }), problem?.

local cron_due = require('cron/entry').cron_due
local cron_names = require('cron/entry').cron_names
local entry_key = require('cron/entry').entry_key
local read_entry = require('cron/entry').read_entry

local tick = request.tick
local entry = read_entry(tick.name)
if not entry.revision then
  -- Its hash was deleted or evicted, and the rest would stay due for ever.
  call('ZREM', cron_due, tick.name)
  call('ZREM', cron_names, tick.name)
elseif entry.revision == tick.revision and entry.due == tick.due then
  call('ZADD', cron_due, whole(tick.next), tick.name)
  if request.problem then call('HSET', entry_key(tick.name), 'problem', request.problem) end
end
