-- A unique lock holds its job's id, and after the byte 255 its batch's, if it has one. Only that job
-- may free or extend the lock. `reverk:args:ID` has the newest arguments, until the job is gone.
--
-- A lock has no expiry, since a full Redis would evict it. It lapses by `expiry/later.lua`.

local later = require('expiry/later')

local locks = {}

function locks.key(digest) return key('reverk:unique', digest) end
function locks.args_key(id) return key('reverk:args', id) end
function locks.value(job) return job.batch and job.id .. '\255' .. job.batch or job.id end

-- The holder's id, and its batch's.
function locks.parse(value)
  local id, batch = string.match(value, '^([^\255]*)\255(.*)$')
  return id or value, batch
end

function locks.owns(digest, id)
  local value = redis.pcall('GET', locks.key(digest))
  return type(value) == 'string' and locks.parse(value) == id
end

-- The lock's value, unless it is free or has lapsed.
function locks.read(digest)
  local value = call('GET', locks.key(digest))
  local lapses_at = value and tonumber(call('ZSCORE', later.expiries, locks.key(digest)))
  return not (lapses_at and lapses_at <= now() * 1000) and value
end

function locks.take(digest, value, lifetime_ms)
  call('SET', locks.key(digest), value)
  call('ZADD', later.expiries, whole(now() * 1000 + lifetime_ms), locks.key(digest))
end

function locks.free(digest, id)
  if not locks.owns(digest, id) then return end
  call('DEL', locks.key(digest))
  redis.pcall('ZREM', later.expiries, locks.key(digest))
end

return locks
