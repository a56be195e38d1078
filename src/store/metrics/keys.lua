-- A class's totals are a line of numbers: an epoch second, and then counters that only grow. Its
-- history has the totals as they stood when each minute, and each hour, with a run in it began.

local totals_key, seen_key = key('reverk:metrics'), key('reverk:metrics-seen')
-- Lua 5.4 would print a step that came as JSON as 60.0.
local function history_key(step, class) return key('reverk:metrics-' .. whole(step), class) end

local MINUTE, HOUR = 60, 3600
-- For each step of history, how many seconds of it are kept.
local KEPT = { [MINUTE] = HOUR + MINUTE, [HOUR] = 7 * 24 * HOUR + HOUR }

return { totals_key = totals_key, seen_key = seen_key, HOUR = HOUR, KEPT = KEPT, history_key = history_key }
