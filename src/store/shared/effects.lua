-- Features register here what they do when a job ends, and `end_job` calls them.
--
-- An effect has any of:
--   overrule(job) Asked first when a node lets go of a job. It may make the outcome cancelled.
--   check(job)    Nothing is rolled back, so this raises whatever error the others could meet, and
--                 changes nothing. The job then stays where it is.
--   apply(job)    The job has ended. Its outcome is succeeded, discarded, dead (it enters `dead`),
--                 cancelled, or deleted (from anywhere, `dead` too).
--   put_off(job)  A node has let go of the job, which will run again. Its outcome is retry or
--                 scheduled, with wait_ms, or enqueued.
--
-- `job` also has:
--   id      its jid; may be '' if it has no `reverk` field
--   extras  its `reverk` field, decoded; empty if it has none
--   queue   the queue that it was in or came from, unless it was in a sorted set
--   bytes   its JSON, if it is deleted without a node having held it
--   was_dead  true if it is deleted from `dead`, and so has ended once before
--   has_ended_before  true if it was cancelled where it could not be taken out, and goes only now
--   error, result, progress  what its attempt left, if a feature keeps that

local effects = {}
local function on_end(effect) effects[#effects + 1] = effect end

local function with_effects(hook, jobs, move)
  for _, effect in ipairs(effects) do
    if effect.check then
      for _, job in ipairs(jobs) do effect.check(job) end
    end
  end
  if move and move() == false then return false end
  for _, effect in ipairs(effects) do
    if effect[hook] then
      for _, job in ipairs(jobs) do effect[hook](job) end
    end
  end
  return true
end

-- Every path by which jobs leave for good goes through here. `leave` takes them out of their
-- place, once every effect is known to be possible; it returns false if they were not there.
local function end_jobs(jobs, leave) return with_effects('apply', jobs, leave) end
local function end_job(job, leave) return end_jobs({ job }, leave) end

-- The same for a job that a node lets go of, and that will run again.
local function put_off_job(job, leave) return with_effects('put_off', { job }, leave) end

local function overrule(job)
  for _, effect in ipairs(effects) do
    if effect.overrule then effect.overrule(job) end
  end
end

-- Reads id, class, extras and queue from a job's JSON, for a job that Rust has not described.
local function read_job(bytes)
  local job = { id = '', extras = {}, bytes = bytes }
  if string.find(bytes, '"reverk"', 1, true) then
    local ok, fields = pcall(cjson.decode, bytes)
    if not ok then
      -- cjson rejects a lone surrogate, which JavaScript writes. Only our own fields are read here.
      local function mend(escaped, digits) return escaped == 'u' and string.find(digits, '^[dD][89a-fA-F]') and '\\u00' end
      ok, fields = pcall(cjson.decode, (string.gsub(bytes, '\\(.)(%x?%x?)', mend)))
    end
    if ok and type(fields) == 'table' and type(fields.reverk) == 'table' then
      job.id = type(fields.jid) == 'number' and whole(fields.jid) or type(fields.jid) == 'string' and fields.jid or ''
      job.class = type(fields.class) == 'string' and fields.class or nil
      job.queue = type(fields.queue) == 'string' and fields.queue or 'default'
      for name, value in pairs(fields.reverk) do
        if value ~= cjson.null then job.extras[name] = value end
      end
    end
  end
  return job
end

-- Describes, for `end_job`, a job that is deleted from a queue or a set.
local function deleted_job(bytes, queue, set)
  local job = read_job(bytes)
  job.outcome, job.queue, job.was_dead = 'deleted', queue, set == 'dead'
  return job
end

return {
  deleted_job = deleted_job,
  end_jobs = end_jobs,
  end_job = end_job,
  on_end = on_end,
  read_job = read_job,
  overrule = overrule,
  put_off_job = put_off_job,
}
