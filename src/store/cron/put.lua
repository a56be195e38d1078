-- Adds or replaces a stored entry. It stays paused if it was, and a tick that is due stays due.
--
-- Request: name, summary, revision, job (an index into ARGV), next, most (entries).
-- Reply: 0 if there are too many entries, or else 1.

local cron_due = require('cron/entry').cron_due
local cron_names = require('cron/entry').cron_names
local entry_key = require('cron/entry').entry_key
local mark_key = require('cron/entry').mark_key
local read_entry = require('cron/entry').read_entry
local cancel_deletion = require('expiry/later').cancel_deletion

local name = request.name
local entry, target = read_entry(name), entry_key(name)
if not entry.is_stored and call('ZCARD', cron_names) >= request.most then return 0 end
call('ZCARD', cron_due)

call('ZADD', cron_names, 0, name)
if not entry.is_stored then
  -- What an entry in code left behind would expire.
  call('DEL', target, mark_key(name))
  cancel_deletion(target)
  cancel_deletion(mark_key(name))
  if entry.is_paused then call('HSET', target, 'paused', 1) end
  if entry.last then call('HSET', target, 'last', whole(entry.last)) end
end
call('HSET', target, 'stored', 1, 'summary', request.summary, 'job', ARGV[request.job], 'revision', request.revision)
if entry.problem then call('HDEL', target, 'problem') end
if not entry.is_paused and not (entry.due and entry.due <= now()) then
  call('ZADD', cron_due, whole(request.next), name)
end
return 1
