-- A crash record goes with its job. A node clears the record of a job that it has run, so this is
-- for those that are deleted. Only a queue that has records makes its jobs worth hashing.

local crashes_key = require('poison/crashes').crashes_key
local forget_crashes = require('poison/crashes').forget_crashes
local in_use = require('lifecycle/jobs').in_use

local has_crashes = {}
local function forget_in(queue, job)
  if has_crashes[queue] == nil then has_crashes[queue] = redis.call('TYPE', crashes_key(queue)).ok == 'hash' end
  if not has_crashes[queue] then return end
  local digest = redis.sha1hex(job.bytes)
  -- A job that crashed before it could carry its checkpoint's name has the checkpoint under this one.
  if forget_crashes(queue, digest) and not job.checkpoint then job.checkpoint, in_use.checkpoint = digest, true end
end

local function forget_crashes_of(job)
  if job.queue then return forget_in(job.queue, job) end
  for queue in string.gmatch(job.bytes, '"queue":"([^"]*)"') do forget_in(queue, job) end
end

return { forget_crashes_of = forget_crashes_of }
