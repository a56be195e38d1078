-- Applies the effects of an end that a worker has left out, unless the job has moved since it was
-- found to be missing.
--
-- Request: id, is_dead, status? (its version), sequence? (its key and version).
-- Reply: 1, or 0 if the job has moved.

require('migration/gate').pass()
local finish = require('lifecycle/finish')
local jobs = require('lifecycle/jobs')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local turns = require('features/sequence/turns')

allow_over_maxmemory()
local id, sequence = request.id, request.sequence
local job = records.get(id)
if request.status and (not job or whole(job.changed_at) ~= request.status) then return 0 end
if sequence then
  if call('LINDEX', turns.key(sequence[1]), 0) ~= id then return 0 end
  if call('ZSCORE', turns.INDEX, sequence[1]) ~= sequence[2] then return 0 end
end
job = job or jobs.new({}, { id = id, sequence = sequence[1] })
job.outcome = request.is_dead and 'dead' or 'succeeded'
job.error = request.is_dead and 'died on a worker that keeps no status' or nil
place.check_features({ job })
finish.finish(finish.apply_cancels({ job }))
return 1
