-- Removes a stored entry.
--
-- Request: name.
-- Reply: 1 if there was one, or else 0.

local cron_due = require('cron/entry').cron_due
local cron_names = require('cron/entry').cron_names
local entry_key = require('cron/entry').entry_key
local read_entry = require('cron/entry').read_entry

if not read_entry(request.name).is_stored then return 0 end
call('ZREM', cron_due, request.name)
call('ZREM', cron_names, request.name)
return call('DEL', entry_key(request.name))
