-- Applies the effects of an end that another program has left out, unless the job has moved since it
-- was found to be missing.
--
-- Request: id, has_succeeded, and what waits for it: version? (of its record), sequence? (its key and
--   score), batch? and lock? (a digest). With only_ask, nothing is changed.
-- ARGV after the request: the job, if it is in `dead`.
-- Reply: whether anything still waited for it.

require('migration/gate').pass()
local finish = require('lifecycle/finish')
local jobs = require('lifecycle/jobs')
local locks = require('features/unique/locks')
local parse = require('lifecycle/parse')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local tally = require('features/batch/tally')
local turns = require('features/sequence/turns')

local id, sequence, dead = request.id, request.sequence, ARGV[2]
local job = records.get(id)
local has_lock = request.lock and locks.owns(request.lock, id)
local is_pending = request.batch and call('HEXISTS', tally.key(request.batch, 'pending'), id) == 1
local has_failed = request.batch and call('ZSCORE', tally.key(request.batch, 'failed'), id)
local has_turn = sequence and call('LINDEX', turns.key(sequence[1]), 0) == id
  and tonumber(call('ZSCORE', turns.INDEX, sequence[1])) == tonumber(sequence[2])

if job and not request.version then
  -- Only a lock outlasts the end that a record shows.
  if not (has_lock and jobs.IS_ENDED[job.state]) then return false end
  if not request.only_ask then locks.free(request.lock, id) end
  return true
end
if (job and whole(job.changed_at)) ~= request.version or dead and not call('ZSCORE', key('dead'), dead) then
  return false
end
if not (job or has_lock or is_pending or has_failed or has_turn) then return false end
if request.only_ask then return true end

allow_over_maxmemory()
job = job or dead and parse.job(dead) or jobs.new({
  batch = request.batch, unique = request.lock and { digest = request.lock, ttl_ms = 1 },
}, { id = id, sequence = sequence and sequence[1], state = has_failed and 'dead' or nil })
place.check_features({ job })
place.require_writes({ job })
job.error, job.may_return, job.result = nil, nil, nil
if dead then
  call('ZREM', key('dead'), dead)
  job.outcome, job.bytes, job.error = 'dead', dead, 'it died in another program'
elseif request.has_succeeded then
  job.outcome = 'succeeded'
elseif job.state == 'dead' then
  finish.forget({ job })
  return true
else
  job.outcome, job.error = 'discarded', 'it has gone without a trace'
end
finish.finish(finish.apply_cancels({ job }))
return true
