-- A unique lock holds its job's id, and after the byte 255 its batch's, if it has one. Only that job
-- may free or extend the lock. `reverk:args:ID` has the newest arguments, until the job is gone.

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

return locks
