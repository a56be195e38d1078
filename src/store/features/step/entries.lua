-- Writing a step's entry. Verk's reaper ends no epoch, so two runs of a job may both get this far.
-- The first to write wins, and the other is given what stands.

local keys = require('features/step/keys')

local entries = {}

function entries.is_pending(entry) return string.sub(entry, 1, 8) == 'pending ' end

-- Whether the job still has steps, and this one's entry.
function entries.read(run)
  return unpack(call('HMGET', keys.steps(run.id), '', run.field))
end

-- Only an ending replaces an entry, and only a pending one. Returns the entry that stands, if it is another.
function entries.write(run, stored, entry)
  if stored and (entries.is_pending(entry) or not entries.is_pending(stored)) then return stored end
  call('HSET', keys.steps(run.id), run.field, entry)
  -- A job that gets further is no poison.
  if run.digest then pcall(require('poison/crashes').forget_crashes, run.queue, run.digest) end
end

return entries
