-- Applies the effects of an end that a worker has left out, unless the job has moved since it was
-- found to be missing.
--
-- Request: id, is_dead, status? (its version), sequence? (its key and version).
-- Reply: 1, or 0 if the job has moved.

require('ending/hooks')
local first_in_sequence = require('sequence/entries').first_in_sequence
local end_job = require('shared/effects').end_job
local read_job = require('shared/effects').read_job
local status_key = require('status/records').status_key
local status_version = require('stranded/version').status_version

allow_over_maxmemory()
local id, sequence = request.id, request.sequence
if request.status and status_version(id) ~= request.status then return 0 end
local job
if sequence then
  job = first_in_sequence(sequence[1])
  if not job or job.id ~= id or call('ZSCORE', key('reverk:sequences'), sequence[1]) ~= sequence[2] then return 0 end
else
  local bytes = call('HGET', status_key(id), 'job')
  -- Of a cancelled job, only the status is left to end.
  job = bytes and read_job(bytes) or { id = id, extras = { track = true } }
end
job.outcome = request.is_dead and 'dead' or 'succeeded'
job.error = request.is_dead and 'died on a worker that keeps no status' or nil
end_job(job)
return 1
