-- Deletes some of the keys whose time is up.
--
-- Reply: 1 if there may be more, or else 0.

local expiries = require('expiry/later').expiries

local MOST = 500
local due = call('ZRANGEBYSCORE', expiries, '-inf', whole(now() * 1000), 'LIMIT', 0, MOST)
if #due == 0 then return 0 end
call('DEL', unpack(due))
call('ZREM', expiries, unpack(due))
return #due == MOST and 1 or 0
