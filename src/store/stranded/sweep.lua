-- One step through a place, for its jobs that have features. It goes from the end at which jobs are
-- added, so those that come and go meanwhile make it miss none that stays.
--
-- Request: set; or queue, with node for that node's list; serial (0, or a group's), offset, jobs and bytes.
-- Reply: jobs, and unless it is over, serial and offset.

local groups_of = require('features/group/groups').groups_of

local found, jobs_left, bytes_left = {}, request.jobs, request.bytes

-- Returns the offset at which to go on, if the budget runs out.
local function sweep(place, offset)
  while jobs_left > 0 and bytes_left > 0 do
    local job
    if request.set then job = call('ZREVRANGE', place, offset, offset)[1] else job = call('LINDEX', place, offset) end
    if not job then return nil end
    if string.find(job, '"reverk"', 1, true) then found[#found + 1] = job end
    offset, jobs_left, bytes_left = offset + 1, jobs_left - 1, bytes_left - #job
  end
  return offset
end

local function pause(serial, offset) return named({ jobs = found, serial = serial, offset = offset }) end

if request.serial == '0' then
  local place = request.set and key(request.set) or request.node and in_progress_key(request.queue, request.node)
  local offset = sweep(place or key('queue', request.queue), request.offset)
  if offset or place then return pause(offset and '0', offset) end
end

local groups = groups_of(request.queue)
local rows = call('ZRANGEBYSCORE', groups.index, request.serial, '+inf', 'WITHSCORES', 'LIMIT', 0, jobs_left + 1)
for i = 1, #rows, 2 do
  local serial = whole(rows[i + 1])
  local offset = sweep(groups.lists .. rows[i], serial == request.serial and request.offset or 0)
  if offset then return pause(serial, offset) end
end
return pause()
