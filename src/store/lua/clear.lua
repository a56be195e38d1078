-- Deletes one chunk of a place, and frees the locks of its unique jobs.
--
-- Request: the place, jobs and bytes (the most to delete).
-- Reply: how many were deleted.

allow_over_maxmemory()
local jobs = gather(from_place(0), request.jobs, request.bytes)
if #jobs == 0 then return 0 end
for _, job in ipairs(jobs) do forget_lock_of(job) end
if request.queue then call('LTRIM', place, 0, -#jobs - 1) else call('ZREM', place, unpack(jobs)) end
return #jobs
