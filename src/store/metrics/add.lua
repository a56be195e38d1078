-- Adds what a node has counted to the classes' totals, once however often it is sent.
--
-- Request: sender, serial, most (classes), other (the name for the rest), and classes, each a pair
--   of its name and its counts.

local HOUR = require('metrics/keys').HOUR
local KEPT = require('metrics/keys').KEPT
local history_key = require('metrics/keys').history_key
local seen_key = require('metrics/keys').seen_key
local totals_key = require('metrics/keys').totals_key

local sender_key = key('reverk:metrics-sent', request.sender)
if (tonumber(call('GET', sender_key)) or 0) >= request.serial then return end
-- Nothing is rolled back, so the shared keys' types are checked before the first write.
call('HLEN', totals_key)
call('ZCARD', seen_key)
call('SET', sender_key, whole(request.serial), 'EX', HOUR)
local time = math.floor(now())

for _, class in ipairs(call('ZRANGEBYSCORE', seen_key, '-inf', time - KEPT[HOUR] - HOUR, 'LIMIT', 0, 100)) do
  call('HDEL', totals_key, class)
  call('ZREM', seen_key, class)
end

local function add(class, line, counts)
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

for _, pair in ipairs(request.classes) do
  local class, line = pair[1], call('HGET', totals_key, pair[1])
  if not line and call('HLEN', totals_key) >= request.most then
    class, line = request.other, call('HGET', totals_key, request.other)
  end
  add(class, line, pair[2])
end
call('EXPIRE', totals_key, KEPT[HOUR])
call('EXPIRE', seen_key, KEPT[HOUR])
