-- The classes' totals, each with its history from the step that holds the time `seconds` ago.
--
-- Request: class? (or else all), step, seconds, most (lines of each history).
-- Reply: the epoch second, and for each class its name, its totals and its history.

local HOUR = require('metrics/keys').HOUR
local KEPT = require('metrics/keys').KEPT
local history_key = require('metrics/keys').history_key
local totals_key = require('metrics/keys').totals_key

local time = math.floor(now())
local start = time - request.seconds - (time - request.seconds) % request.step
local found = request.class and { request.class, call('HGET', totals_key, request.class) }
  or call('HGETALL', totals_key)

local classes = {}
for i = 1, #found, 2 do
  local class, totals = found[i], found[i + 1]
  if totals and tonumber(string.match(totals, '%d+')) > time - KEPT[HOUR] then
    local history = request.most == 0 and {}
      or call('ZRANGEBYSCORE', history_key(request.step, class), start, '+inf', 'LIMIT', 0, request.most)
    classes[#classes + 1] = { class, totals, history }
  end
end
return { time, classes }
