-- Adding to the classes' totals, and with that to their history.

local HOUR = require('metrics/keys').HOUR
local KEPT = require('metrics/keys').KEPT
local history_key = require('metrics/keys').history_key
local seen_key = require('metrics/keys').seen_key
local totals_key = require('metrics/keys').totals_key

local function add_to_class(class, line, counts, time)
  local totals = {}
  for number in string.gmatch(line or '0', '%d+') do totals[#totals + 1] = number end
  -- Redis's clock may have stepped back.
  local before = tonumber(totals[1])
  local second = math.max(time, before)
  for step, kept in pairs(KEPT) do
    local start, history = second - second % step, history_key(step, class)
    if before < start then
      totals[1] = whole(start)
      call('ZREMRANGEBYRANK', history, 0, line and -(kept / step + 1) or -1)
      call('ZADD', history, start, table.concat(totals, ' '))
      call('EXPIRE', history, kept + step)
      if step == HOUR then call('ZADD', seen_key, start, class) end
    end
  end
  totals[1] = whole(second)
  for i, count in ipairs(counts) do
    if count > 0 or not totals[i + 1] then totals[i + 1] = whole((totals[i + 1] or 0) + count) end
  end
  call('HSET', totals_key, class, table.concat(totals, ' '))
end

-- Each of `classes` is a pair of a name and its counts. Classes beyond `bound.most` go under the
-- name `bound.other`.
local function add(classes, bound)
  local time = math.floor(now())
  for _, class in ipairs(call('ZRANGEBYSCORE', seen_key, '-inf', time - KEPT[HOUR] - HOUR, 'LIMIT', 0, 100)) do
    call('HDEL', totals_key, class)
    call('ZREM', seen_key, class)
  end
  for _, pair in ipairs(classes) do
    local class, line = pair[1], call('HGET', totals_key, pair[1])
    if not line and call('HLEN', totals_key) >= bound.most then
      class, line = bound.other, call('HGET', totals_key, bound.other)
    end
    add_to_class(class, line, pair[2], time)
  end
  call('EXPIRE', totals_key, KEPT[HOUR])
  call('EXPIRE', seen_key, KEPT[HOUR])
end

return { add = add }
