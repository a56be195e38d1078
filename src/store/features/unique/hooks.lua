-- A unique job. `job.unique` has its lock's digest and ttl_ms. A new one that is debounced has
-- `longest_wait_ms`.

local debounce = require('features/unique/debounce')
local locks = require('features/unique/locks')
local records = require('lifecycle/records')
local is_cancelled = require('lifecycle/cancelled').is_cancelled

local unique = {}

-- By digest, the new job that is about to take the lock.
local claims = {}

local function is_held_back(batch_id)
  local batch = batch_id and records.get(batch_id)
  return batch and batch.state ~= 'running'
end

-- A job is a duplicate only of one that will do its work.
function unique.holder(job)
  local digest = job.unique.digest
  -- The first release hashed some arguments otherwise.
  local value = claims[digest] and locks.value(claims[digest]) or locks.read(digest)
    or job.former_digest and locks.read(job.former_digest)
  local id, batch = locks.parse(value or '')
  if not value or not claims[digest] and (is_cancelled(id) or batch and is_cancelled(batch)) then
    claims[digest] = job
    return nil
  end
  return (batch == job.batch or not is_held_back(batch) and not is_held_back(job.batch)) and id
end

function unique.check() call('ZCARD', require('expiry/later').expiries) end

function unique.duplicate(list)
  for _, job in ipairs(list) do
    if job.args and job.holder ~= job.id then call('SET', locks.args_key(job.holder), job.args) end
    if job.longest_wait_ms and job.holder ~= job.id then debounce.put_off(job) end
  end
end

-- The lock lapses so long after the job is due.
local function take(job)
  local wait_ms = job.due and math.max(0, job.due - now()) * 1000 or 0
  locks.take(job.unique.digest, locks.value(job), wait_ms + job.unique.ttl_ms)
end

function unique.admit(list)
  for _, job in ipairs(list) do
    if claims[job.unique.digest] == job then take(job) end
    if job.longest_wait_ms then debounce.keep_record(job, true) end
  end
end

-- It had given up its lock. If another job has that now, this one runs without.
function unique.revive(list)
  for _, job in ipairs(list) do
    if not locks.read(job.unique.digest) then take(job) end
  end
end

unique.reload = unique.revive

function unique.unload(list)
  for _, job in ipairs(list) do
    locks.free(job.unique.digest, job.id)
    call('DEL', locks.args_key(job.id))
  end
end

function unique.moved(list)
  for _, job in ipairs(list) do
    if job.outcome and job.due and locks.owns(job.unique.digest, job.id) then take(job) end
    if job.outcome or job.state == 'enqueued' then debounce.keep_record(job, false) end
  end
end

-- A dead job has its newest arguments in its bytes, and a kept one has yet to read them.
function unique.finish(list)
  for _, job in ipairs(list) do
    locks.free(job.unique.digest, job.id)
    debounce.keep_record(job, false)
    if not records.is_kept(job) then call('DEL', locks.args_key(job.id)) end
  end
end

function unique.forget(list)
  for _, job in ipairs(list) do
    if job.state == 'cancelled' then call('DEL', locks.args_key(job.id)) end
  end
end

return unique
