local delete_after = require('expiry/later').delete_after

-- The log outlasts what its rate needs, so that a changed rate counts the starts already made.
local LOGGED_STARTS, LOGGED_MS = 10000, 7 * 86400000

-- The log has the times of the latest starts, newest first. A job may start once the start
-- that is `most` places before it has left the period. Returns how many may, the wait until
-- another may, and a function that records them and gives the time that it has logged.
local function rate_allowance(queue, rate, wanted)
  local most, period = string.match(rate, '^(%d+)/(%d+)$')
  if not most then error(key('reverk:rate', queue) .. ' is not jobs/milliseconds', 0) end
  most, period = tonumber(most), tonumber(period)
  local log, time = key('reverk:rate-log', queue), math.floor(now() * 1000)
  wanted = math.min(wanted, most)
  local allowed, wait = wanted, 0
  for _, start in ipairs(call('LRANGE', log, most - wanted, most - 1)) do
    if start + period > time then allowed, wait = allowed - 1, start + period - time end
  end
  if allowed == 0 and period > LOGGED_MS then delete_after(log, period) end
  return allowed, wait, function(taken)
    for _ = 1, taken do call('LPUSH', log, whole(time)) end
    call('LTRIM', log, 0, math.max(most, LOGGED_STARTS) - 1)
    delete_after(log, math.max(period, LOGGED_MS))
    return time
  end
end

-- Takes back starts that were logged at `time`, and then not made.
local function forget_starts(queue, time, count)
  call('LREM', key('reverk:rate-log', queue), whole(count), whole(time))
end

return { forget_starts = forget_starts, rate_allowance = rate_allowance }
