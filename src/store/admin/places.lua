-- The request names a place by `queue`, or by `set` (schedule, retry or dead) and newest_first.
-- With `group`, a serial, it is that group's list in the queue; if there is none, it is empty.

local groups_of = require('features/group/groups').groups_of
local from_right = require('shared/lists').from_right

local place = request.queue and key('queue', request.queue) or key(request.set)
local groups = request.group and groups_of(request.queue)
local group_name = groups and call('ZRANGEBYSCORE', groups.index, request.group, request.group)[1]
if groups then place = group_name and groups.lists .. group_name or KEYS[1] end

-- To be called as soon as jobs have been taken out of the place.
local function note_taken_out(jobs)
  if group_name then groups.note_removed({ { name = group_name, length = call('LLEN', place) } }, jobs) end
end

local function place_size() return call(request.queue and 'LLEN' or 'ZCARD', place) end

-- A reader for `gather`: from the front of a queue, or from either end of a set.
local function from_place(offset)
  if request.queue then return from_right(place, offset) end
  return function(skip, count)
    local command = request.newest_first and 'ZREVRANGE' or 'ZRANGE'
    return call(command, place, whole(offset + skip), whole(offset + skip + count - 1))
  end
end

return {
  from_place = from_place,
  place = place,
  place_size = place_size,
  note_taken_out = note_taken_out,
}
