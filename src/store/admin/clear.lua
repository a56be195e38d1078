-- Deletes one chunk of a place.
--
-- Request: the place, jobs and bytes (the most to delete), last? (a mark past which not to).
-- Reply: how many were deleted.

local delete = require('lifecycle/delete')
local locate = require('admin/marks').locate
local from_place = require('admin/places').from_place
local place = require('admin/places').place
local gather = require('shared/lists').gather

allow_over_maxmemory()
local most = request.jobs
if request.last then
  local status, offset = locate(request.last)
  most = status == 'found' and math.min(most, offset + 1) or 0
end
local jobs = gather(from_place(0), most, request.bytes, true)
if #jobs == 0 then return 0 end
local list = delete.prepare(jobs, request.queue, request.set)
if request.queue then call('LTRIM', place, 0, -#jobs - 1) else call('ZREM', place, unpack(jobs)) end
delete.apply(list, request.set)
return #jobs
