-- Does one script's worth of the work that is due.
--
-- Reply: next_in? (seconds until more is due), complaint?.

require('ending/hooks')
local work = require('shared/work').work

allow_over_maxmemory()
local list, time = key('reverk:work'), now()
for _, item in ipairs(call('ZRANGEBYSCORE', list, '-inf', string.format('%.3f', time), 'LIMIT', 0, 120)) do
  if not work.has_room() then break end
  -- An earlier piece may have stopped or moved this timer, and this one may set its own again.
  local due = tonumber(call('ZSCORE', list, item))
  if due and due <= time + 0.001 then
    call('ZREM', list, item)
    due = work.try(item)
    if due then call('ZADD', list, 'NX', string.format('%.3f', due), item) end
  end
end
work.finish()
local soonest = tonumber(call('ZRANGE', list, 0, 0, 'WITHSCORES')[2])
local next_in = soonest and string.format('%.3f', math.max(0, soonest - now()))
return named({ next_in = next_in, complaint = work.complaint })
