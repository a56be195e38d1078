-- An import sends a job's steps and messages ahead of it, so that the job never runs without them. They
-- become the job's own when it is stored, and are deleted after a day if it never is.

local keys = require('features/step/keys')
local later = require('expiry/later')
local records = require('lifecycle/records')

local imported = {}
local PARTS, KEEP_MS = { 'steps', 'inbox' }, 86400000

local function write(target, values)
  for first = 1, #values, 2000 do call('HSET', target, unpack(values, first, math.min(#values, first + 1999))) end
end

-- `line` has the job's id, and some fields of each part.
function imported.stage(line)
  for _, part in ipairs(PARTS) do
    local values = {}
    for field, value in pairs(line[part]) do values[#values + 1], values[#values + 2] = field, value end
    if values[1] then later.delete_after(keys.imported(part, line.id), KEEP_MS) end
    write(keys.imported(part, line.id), values)
  end
end

local function has_any(job)
  return job.track and call('EXISTS', keys.imported('steps', job.id), keys.imported('inbox', job.id)) > 0
end

function imported.check(list)
  for _, job in ipairs(list) do
    for _, part in ipairs(has_any(job) and PARTS or {}) do
      call('HLEN', keys.imported(part, job.id))
      call('HLEN', keys[part](job.id))
      call('ZCARD', keys.children(job.id))
    end
  end
end

local function link_children(job, steps)
  for i = 1, #steps, 2 do
    local id = string.find(steps[i], '^child ') and string.match(steps[i + 1], '^pending %S+ %S+ %S+ ([^\n]+)')
    local child = id and records.get(id)
    if child and not child.notes.parent then require('features/step/child').link(child, job.id) end
  end
end

function imported.admit(list)
  for _, job in ipairs(list) do
    for _, part in ipairs(has_any(job) and PARTS or {}) do
      local values = call('HGETALL', keys.imported(part, job.id))
      records.note(job, 'steps', true)
      write(keys[part](job.id), values)
      if part == 'steps' then link_children(job, values) end
      call('DEL', keys.imported(part, job.id))
      later.cancel_deletion(keys.imported(part, job.id))
    end
  end
end

return imported
