-- The request names a place by `queue`, or by `set` (schedule, retry, dead or blocked) and newest_first.
-- With `group`, a serial, it is that group's list in the queue; if there is none, it is empty.
-- The blocked jobs are those of the queue `blocked_in`.

local groups_of = require('features/group/groups').groups_of
local from_right = require('shared/lists').from_right

local place = request.queue and key('queue', request.queue)
  or request.blocked_in and require('lifecycle/blocked_index').key(request.blocked_in) or key(request.set)
local groups = request.group and groups_of(request.queue)
local group_name = groups and call('ZRANGEBYSCORE', groups.index, request.group, request.group)[1]
if groups then place = group_name and groups.lists .. group_name or KEYS[1] end

-- To be called as soon as jobs have been taken out of the place.
local function note_taken_out(jobs)
  if group_name then groups.note_removed({ { name = group_name, length = call('LLEN', place) } }, jobs) end
end

local function place_size() return call(request.queue and 'LLEN' or 'ZCARD', place) end

-- The set has only the ids of blocked jobs. An id whose record has been lost stands for its job.
local ids = {}
local function blocked_job(id)
  local records = require('lifecycle/records')
  local record = records.get(id)
  local job = record and record.state == 'blocked' and records.body(record) or id
  ids[job] = id
  return job
end

-- A reader for `gather`: from the front of a queue, or from either end of a set.
local function from_place(offset)
  if request.queue then return from_right(place, offset) end
  return function(skip, count)
    local command = request.newest_first and 'ZREVRANGE' or 'ZRANGE'
    local found = call(command, place, whole(offset + skip), whole(offset + skip + count - 1))
    for i = 1, request.blocked_in and #found or 0 do found[i] = blocked_job(found[i]) end
    return found
  end
end

-- For a job that `from_place` has read.
local function score_of(job) return request.set and call('ZSCORE', place, ids[job] or job) or false end

return {
  from_place = from_place,
  place = place,
  place_size = place_size,
  note_taken_out = note_taken_out,
  score_of = score_of,
}
