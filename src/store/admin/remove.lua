-- Deletes given jobs from a place. A job that has left the place in the meantime is skipped.
--
-- Request: the place, and offsets (one for each job).
-- ARGV after the request: the jobs.
-- Reply: how many were there.

local delete = require('lifecycle/delete')
local places = require('admin/places')

local list = delete.prepare({ unpack(ARGV, 2) }, request.queue, request.set)

local function take_out(bytes, offset)
  if request.set then return call('ZREM', places.place, bytes) end
  -- LREM walks the list, so start from the nearer end.
  local removed = call('LREM', places.place, offset * 2 < places.place_size() and -1 or 1, bytes)
  places.note_taken_out(removed)
  return removed
end

local taken = {}
for i, job in ipairs(list) do taken[#taken + 1] = take_out(job.bytes, request.offsets[i]) == 1 and job or nil end
delete.apply(taken, request.set)
return #taken
