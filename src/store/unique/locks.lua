-- A unique lock holds its job's id, and only that job may free or extend it.
-- `lock` is { digest, id, ttl_ms }.

local function lock_key(lock) return key('reverk:unique', lock.digest) end
local function newest_args_key(lock) return key('reverk:args', lock.id) end
local function owns(lock) return redis.pcall('GET', lock_key(lock)) == lock.id end

-- The newest arguments must outlast any wait of their job, but not stay for ever.
local ARGS_GRACE_MS = 30 * 86400 * 1000

local function extend_lock(lock, wait_ms)
  if owns(lock) then call('PEXPIRE', lock_key(lock), whole(wait_ms + lock.ttl_ms)) end
  call('PEXPIRE', newest_args_key(lock), whole(wait_ms + lock.ttl_ms + ARGS_GRACE_MS))
end

local function forget_lock(lock)
  if owns(lock) then call('DEL', lock_key(lock)) end
  call('DEL', newest_args_key(lock))
end

return {
  lock_key = lock_key,
  ARGS_GRACE_MS = ARGS_GRACE_MS,
  newest_args_key = newest_args_key,
  forget_lock = forget_lock,
  extend_lock = extend_lock,
  owns = owns,
}
