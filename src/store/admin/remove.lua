-- Takes given jobs out of a place: to delete them, or to enqueue them now. A job that has left
-- the place in the meantime is skipped.
--
-- Request: the place, and jobs, each with member (an index into ARGV), offset, and to enqueue it:
--   queue, payload (an index into ARGV), lock?, features? (its id and extras).
-- Reply: how many were there.

require('ending/hooks')
local note_taken_out = require('admin/places').note_taken_out
local place = require('admin/places').place
local place_size = require('admin/places').place_size
local deleted_job = require('shared/effects').deleted_job
local end_job = require('shared/effects').end_job
local check_placing = require('shared/placing').check_placing
local place_job = require('shared/placing').place_job
local lock_key = require('unique/locks').lock_key

allow_over_maxmemory()

local function take_out(job)
  if request.set then return call('ZREM', place, ARGV[job.member]) end
  -- LREM walks the list, so start from the nearer end.
  local removed = call('LREM', place, job.offset * 2 < place_size() and -1 or 1, ARGV[job.member])
  note_taken_out(removed)
  return removed
end

local function enqueue(job)
  local revived = job.features or { id = '', extras = {} }
  revived.queue, revived.bytes, revived.was_dead = job.queue, ARGV[job.payload], request.set == 'dead'
  check_placing(revived)
  if take_out(job) == 0 then return false end
  place_job(revived)
  -- A dead job had given up its lock. If another job has it now, this one runs without.
  if job.lock then call('SET', lock_key(job.lock), job.lock.id, 'NX', 'PX', whole(job.lock.ttl_ms)) end
  return true
end

local function delete(job)
  return end_job(deleted_job(ARGV[job.member], request.queue, request.set), function() return take_out(job) == 1 end)
end

-- Nothing is rolled back, so a command that is denied must be met before a job has left its place.
local has_revival, has_features
for _, job in ipairs(request.jobs) do
  has_revival = has_revival or job.queue
  has_features = has_features or string.find(ARGV[job.member], '"reverk"', 1, true)
end
if has_revival or has_features then require_command('LPUSH', '') end
if has_features then
  for _, write in ipairs({ { 'RPUSH', '' }, { 'SET', '' }, { 'SADD', '' }, { 'ZADD', 0, '' }, { 'HSET', '', '' }, { 'HINCRBY', '', 1 } }) do
    require_command(unpack(write))
  end
end

local found = 0
for _, job in ipairs(request.jobs) do
  if (job.queue and enqueue or delete)(job) then found = found + 1 end
end
return found
