-- Records an entry that a node has in code. It replaces a stored entry of its name.
--
-- Request: name, summary, revision, job (an index into ARGV), since? (the second from which its timetable
--   holds, if that is new).
-- Reply: its mark. A new entry starts from now.

local cron_due = require('cron/entry').cron_due
local cron_names = require('cron/entry').cron_names
local entry_key = require('cron/entry').entry_key
local read_entry = require('cron/entry').read_entry
local skip_to = require('cron/entry').skip_to

allow_over_maxmemory()
local name, job = request.name, ARGV[request.job]
local entry = read_entry(name)
if entry.is_stored then
  call('ZREM', cron_due, name)
  call('ZREM', cron_names, name)
  call('HDEL', entry_key(name), 'stored', 'problem')
end
local since = request.since or entry.mark or math.floor(now())
skip_to(entry, since)
call('HSET', entry_key(name), 'summary', request.summary, 'job', job, 'revision', request.revision)
return math.max(entry.mark or 0, since)
