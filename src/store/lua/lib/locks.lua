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

-- For a job that is deleted without a node having read it.
local function forget_lock_of(job)
  if not string.find(job, '"digest"', 1, true) then return end
  pcall(function()
    -- cjson rejects a lone surrogate, which JavaScript writes. Only the lock is read here.
    local fields = cjson.decode((string.gsub(job, '\\u[dD][89a-fA-F]', '\\u00')))
    forget_lock({ digest = fields.reverk.unique.digest, id = fields.jid })
  end)
end

