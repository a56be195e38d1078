local on_end = require('shared/effects').on_end
local extend_lock = require('unique/locks').extend_lock
local forget_lock = require('unique/locks').forget_lock

local function lock_of(job)
  local lock = job.extras.unique
  if type(lock) ~= 'table' or type(lock.digest) ~= 'string' then return nil end
  -- The time comes from the job's JSON, and Redis refuses one that is out of range.
  return { digest = lock.digest, id = job.id, ttl_ms = math.min(tonumber(lock.ttl_ms) or 1, 3e12) }
end

on_end({
  apply = function(job)
    -- A dead job has given up its lock, which a copy with the same id may hold by now.
    local lock = not job.was_dead and lock_of(job)
    if lock then forget_lock(lock) end
  end,
  put_off = function(job)
    local lock = job.wait_ms and lock_of(job)
    if lock then extend_lock(lock, job.wait_ms) end
  end,
})
