-- Keeps the index of `index.lua` in step with the records of tagged jobs. The note `is_counting_down`
-- says that a job is filed among those that expire. No job depends on these keys, so one that is
-- broken stops nothing.

local index = require('features/history/index')
local records = require('lifecycle/records')

local history = {}

local function add(set, job)
  if redis.pcall('ZADD', set, whole(job.created_at), job.id) == 1 then
    redis.pcall('ZREMRANGEBYRANK', set, 0, -index.MOST - 1)
  end
end

local function file_as_live(job, bytes)
  -- Writing a key anew takes away its expiry.
  bytes = bytes or redis.pcall('GET', index.copy_key(job.id))
  if type(bytes) == 'string' then redis.pcall('SET', index.copy_key(job.id), bytes) end
  for _, tag in ipairs(job.notes.tags) do
    redis.pcall('ZREM', index.ended_key(tag), job.id)
    add(index.live_key(tag), job)
  end
end

local function file_as_ended(job, bytes, keep_ms)
  if bytes then redis.pcall('SET', index.copy_key(job.id), bytes) end
  redis.pcall('PEXPIRE', index.copy_key(job.id), whole(keep_ms))
  for _, tag in ipairs(job.notes.tags) do
    local set = index.ended_key(tag)
    redis.pcall('ZREM', index.live_key(tag), job.id)
    add(set, job)
    if (tonumber(redis.pcall('PTTL', set)) or keep_ms) < keep_ms then redis.pcall('PEXPIRE', set, whole(keep_ms)) end
  end
end

-- A job has `tags` of its own, and its bytes, when it is stored or stored anew.
local function file(job)
  local bytes, will_expire = job.tags and job.bytes, records.will_expire(job)
  if job.tags then records.note(job, 'tags', job.tags) end
  if will_expire and not job.is_expiring then
    file_as_ended(job, bytes, records.keep_ms(job))
  elseif not will_expire and (job.tags or job.notes.is_counting_down) then
    file_as_live(job, bytes)
  end
  records.note(job, 'is_counting_down', will_expire or nil)
end

function history.write(list)
  for _, job in ipairs(list) do
    if job.track and records.get(job.id) == job then file(job) end
  end
end

function history.unload(list)
  for _, job in ipairs(list) do
    for _, tag in ipairs(job.notes.tags or job.tags) do
      redis.pcall('ZREM', index.live_key(tag), job.id)
      redis.pcall('ZREM', index.ended_key(tag), job.id)
    end
    call('DEL', index.copy_key(job.id))
    records.note(job, 'tags', nil)
    records.note(job, 'is_counting_down', nil)
  end
end

function history.copy(job) return call('GET', index.copy_key(job.id)) end

return history
