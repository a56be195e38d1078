-- Cron entries by name, as many from the first on as fit in `bytes`.
--
-- Request: names, with_jobs, bytes.
-- Reply: the epoch second, and for each entry, its state as JSON and its job.

local entry_key = require('cron/entry').entry_key
local read_entry = require('cron/entry').read_entry

local entries, bytes = {}, 0
for i, name in ipairs(request.names) do
  local state = cjson.encode(read_entry(name))
  local job = request.with_jobs and call('HGET', entry_key(name), 'job') or ''
  entries[i], bytes = { state, job }, bytes + #state + #job
  if bytes >= request.bytes then break end
end
return { math.floor(now()), entries }
