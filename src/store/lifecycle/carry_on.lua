-- Does one script's worth of the work that is due.
--
-- Reply: next_in? (seconds until more is due), complaint?.

require('migration/gate').pass()
local work = require('lifecycle/work')

allow_over_maxmemory()
local due = call('ZRANGEBYSCORE', work.KEY, '-inf', string.format('%.3f', now()), 'LIMIT', 0, 200)
if #due > 0 then
  require_command('ZADD', 0, '')
  call('ZREM', work.KEY, unpack(due))
end
for _, item in ipairs(due) do work.add(string.match(item, '^([^:]*):?(.*)$')) end
work.finish()
local soonest = tonumber(call('ZRANGE', work.KEY, 0, 0, 'WITHSCORES')[2])
local next_in = soonest and string.format('%.3f', math.max(0, soonest - now()))
return named({ next_in = next_in, complaint = work.complaint })
