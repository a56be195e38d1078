-- A job's crash record is filed under the SHA-1 of its bytes, in two hashes of its queue: the count,
-- and for a suspect a note of the last crash that it ran through.

local cancel_deletion = require('expiry/later').cancel_deletion
local delete_after = require('expiry/later').delete_after

local function crashes_key(queue) return key('reverk:crashes', queue) end
local function notes_key(queue) return key('reverk:suspects', queue) end

-- For each job false, or { count, note? }; and how many of the jobs are suspects.
local function crash_records(queue, jobs, suspect_at)
  local records, suspects = {}, 0
  for i, job in ipairs(jobs) do
    local digest = redis.sha1hex(job)
    local count = tonumber(call('HGET', crashes_key(queue), digest))
    records[i] = count and { count } or false
    if count and count >= suspect_at then
      local note = redis.pcall('HGET', notes_key(queue), digest)
      records[i][2], suspects = type(note) == 'string' and note or nil, suspects + 1
    end
  end
  return records, suspects
end

-- Says whether the job had a record.
local function forget_crashes(queue, digest)
  redis.pcall('HDEL', notes_key(queue), digest)
  if call('HDEL', crashes_key(queue), digest) == 0 then return false end
  for _, hash in ipairs({ crashes_key(queue), notes_key(queue) }) do
    if call('EXISTS', hash) == 0 then cancel_deletion(hash) end
  end
  return true
end

-- `record` is { count, note?, ttl_ms }.
local function write_crashes(queue, digest, record)
  call('HSET', crashes_key(queue), digest, record.count)
  delete_after(crashes_key(queue), record.ttl_ms)
  if not record.note then return redis.pcall('HDEL', notes_key(queue), digest) end
  call('HSET', notes_key(queue), digest, record.note)
  delete_after(notes_key(queue), record.ttl_ms)
end

-- Gives a job that leaves a node this record, under its new bytes; a count of 0 leaves none. One
-- that a checkpoint has cleared stays cleared.
local function leave_crashes(queue, old_job, new_job, record)
  if forget_crashes(queue, redis.sha1hex(old_job)) and record.count > 0 then
    write_crashes(queue, redis.sha1hex(new_job), record)
  end
end

-- Moves a job's count to its new bytes.
local function refile_crashes(queue, old_job, new_job)
  local crashes, old, new = crashes_key(queue), redis.sha1hex(old_job), redis.sha1hex(new_job)
  local count = call('HGET', crashes, old)
  if not count or new == old then return end
  -- In this order the hash is never empty, and so keeps its expiry.
  call('HSET', crashes, new, count)
  forget_crashes(queue, old)
end

return {
  forget_crashes = forget_crashes,
  crashes_key = crashes_key,
  write_crashes = write_crashes,
  crash_records = crash_records,
  refile_crashes = refile_crashes,
  leave_crashes = leave_crashes,
}
