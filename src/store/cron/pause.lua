-- Pauses or resumes an entry. The ticks of a pause are never made up for.
--
-- Request: name, revision, and to resume it, next.
-- Reply: 0 if the entry is no longer that revision, or else 1.

local cron_due = require('cron/entry').cron_due
local entry_key = require('cron/entry').entry_key
local read_entry = require('cron/entry').read_entry
local skip_to = require('cron/entry').skip_to

allow_over_maxmemory()
local name = request.name
local entry = read_entry(name)
if entry.revision ~= request.revision then return 0 end
if not request.next then
  call('ZREM', cron_due, name)
  call('HSET', entry_key(name), 'paused', 1)
elseif entry.is_paused then
  if entry.is_stored then
    call('ZADD', cron_due, whole(request.next), name)
  else
    skip_to(entry, math.floor(now()))
  end
  call('HDEL', entry_key(name), 'paused')
end
return 1
