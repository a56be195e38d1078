-- One step of a search for the group that has the job at an offset of a queue's listing.
--
-- Request: queue, offset, serial and base (of the group at which to start).
-- Reply: { whether the search is over, serial, base }. Past the end, it is the last group.

local groups_of = require('features/group/groups').groups_of

local groups, serial, base, size = groups_of(request.queue), request.serial, request.base, 0
local found = call('ZRANGEBYSCORE', groups.index, serial, '+inf', 'WITHSCORES', 'LIMIT', 0, 4000)
for i = 1, #found, 2 do
  serial, base, size = found[i + 1], base + size, call('LLEN', groups.lists .. found[i])
  if base + size > request.offset then return { 1, tonumber(serial), base } end
end
return { #found < 8000 and 1 or 0, tonumber(serial), base }
