-- Keeps `dead` within its limits.

local dead = {}

-- How many of the oldest dead jobs were spared. They are looked at again when this key expires,
-- which it begins to do once trimming has got past them all.
local SPARED, SPARED_MS = key('reverk:dead-spared'), 60000

-- The bound on the count spares the jobs that died in the last `spared_seconds`.
local function excess(limits)
  local time = now()
  local function older_than(seconds) return call('ZCOUNT', key('dead'), '-inf', '(' .. whole(time - seconds)) end
  local too_many = call('ZCARD', key('dead')) - limits.jobs
  if too_many > 0 and limits.spared_seconds > 0 then
    too_many = math.min(too_many, older_than(limits.spared_seconds))
  end
  return math.max(older_than(limits.seconds), too_many)
end

-- Trims a little at a time, in case the limits have just been lowered by a lot. Returns a notice for
-- the log, if it deleted any job.
function dead.trim(limits)
  local count = limits.is_trimmed and excess(limits) or 0
  if count == 0 then return end
  local delete, hooks = require('lifecycle/delete'), require('lifecycle/hooks')
  local spared = tonumber(call('GET', SPARED)) or 0
  local function oldest(skip) return call('ZRANGE', key('dead'), spared + skip, spared + skip) end
  local members = require('shared/lists').gather(oldest, math.min(1000, count - spared), 1024 * 1024, true)
  local ok, found = pcall(delete.prepare, members, nil, 'dead')
  if not ok then
    -- Whoever carries on with the work list runs the migration.
    if found == require('migration/gate').SIGNAL then return require('lifecycle/work').at('review', '', 0) end
    error(found, 0)
  end

  local trimmed = {}
  for _, job in ipairs(found) do
    if not hooks.ask('spares', job) then
      call('ZREM', key('dead'), job.bytes)
      trimmed[#trimmed + 1] = job
    end
  end
  delete.apply(trimmed, 'dead')
  if #trimmed < #found then call('INCRBY', SPARED, #found - #trimmed) end
  if spared + #found >= count and call('PTTL', SPARED) == -1 then call('PEXPIRE', SPARED, SPARED_MS) end
  if #trimmed == 0 then return end
  local total = call('INCRBY', key('reverk:trimmed'), #trimmed)
  return 'dead is past its limits: trimmed ' .. #trimmed .. ' of its oldest jobs, and ' .. whole(total) .. ' in all'
end

return dead
