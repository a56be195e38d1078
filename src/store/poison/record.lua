-- Writes the records that a node's running suspects are to have if its process dies now. A job
-- that kills the process leaves no time to do so afterwards.
--
-- Request: node, epoch, records (each with queue, digest and record), starting? (the queue of the
--   last of them, if that one is about to start).
-- Reply: nil if the epoch has ended; else 1, or 0 if the queue's rate limit allows no start now.

local crashes_key = require('poison/crashes').crashes_key
local write_crashes = require('poison/crashes').write_crashes
local rate_allowance = require('shared/rate').rate_allowance

allow_over_maxmemory()
if call('HGET', key('reverk:session', request.node), 'epoch') ~= request.epoch then return false end

local rate = request.starting and call('GET', key('reverk:rate', request.starting))
if rate then
  local allowed, _, record_starts = rate_allowance(request.starting, rate, 1)
  if allowed == 0 then return 0 end
  record_starts(1)
end

for _, job in ipairs(request.records) do
  -- A checkpoint may have cleared the count meanwhile.
  if call('HEXISTS', crashes_key(job.queue), job.digest) == 1 then write_crashes(job.queue, job.digest, job.record) end
end
return 1
