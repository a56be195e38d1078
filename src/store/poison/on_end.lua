local crashes_key = require('poison/crashes').crashes_key
local forget_crashes = require('poison/crashes').forget_crashes
local on_end = require('shared/effects').on_end

-- A crash record goes with its job. A node clears the record of a job that it has run, so this is
-- for those that are deleted. Only a queue that has records makes its jobs worth hashing.
local has_crashes = {}
local function forget_deleted(job, queue)
  if has_crashes[queue] == nil then has_crashes[queue] = redis.call('TYPE', crashes_key(queue)).ok == 'hash' end
  if not has_crashes[queue] then return end
  -- Later effects find here the digest of a job that has been held through a crash.
  local digest = redis.sha1hex(job.bytes)
  if forget_crashes(queue, digest) then job.crashed_digest = digest end
end

on_end({
  apply = function(job)
    if not job.bytes then return end
    if job.queue then return forget_deleted(job, job.queue) end
    for queue in string.gmatch(job.bytes, '"queue":"([^"]*)"') do forget_deleted(job, queue) end
  end,
})
