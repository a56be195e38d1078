-- An import sends a job's steps and messages ahead of it, so that the job never runs without them. They
-- become the job's own when it is stored, and are deleted after a day if it never is.

local call_all = require('shared/lists').call_all
local keys = require('features/step/keys')
local later = require('expiry/later')
local link = require('features/step/child').link
local records = require('lifecycle/records')

local imported = {}
local PARTS, KEEP_MS = { 'steps', 'inbox' }, 86400000

-- `line` has the job's id, and some fields of each part.
function imported.stage(line)
  for _, part in ipairs(PARTS) do
    local values = {}
    for field, value in pairs(line[part]) do values[#values + 1], values[#values + 2] = field, value end
    if values[1] then later.delete_after(keys.imported(part, line.id), KEEP_MS) end
    call_all('HSET', keys.imported(part, line.id), values)
  end
end

local answers = {}
local function has_any(job)
  local id = job.track and job.id
  if id and answers[job] == nil then
    local found = call('EXISTS', keys.imported('steps', id), keys.imported('inbox', id), keys.imported('parent', id))
    answers[job] = found > 0
  end
  return answers[job]
end

function imported.check(list)
  for _, job in ipairs(list) do
    if has_any(job) then
      for _, part in ipairs(PARTS) do
        call('HLEN', keys.imported(part, job.id))
        call('HLEN', keys[part](job.id))
      end
      call('ZCARD', keys.children(job.id))
      call('GET', keys.imported('parent', job.id))
    end
  end
end

local function take(command, part, id)
  local value = call(command, keys.imported(part, id))
  call('DEL', keys.imported(part, id))
  later.cancel_deletion(keys.imported(part, id))
  return value
end

-- A child that has yet to be imported is told of its parent in advance.
local function link_children(job, steps)
  for i = 1, #steps, 2 do
    local id = string.find(steps[i], '^child ') and string.match(steps[i + 1], '^pending %S+ %S+ %S+ ([^\n]+)')
    local child = id and records.get(id)
    if child and not child.notes.parent then
      link(child, job.id)
    elseif id and not child then
      later.delete_after(keys.imported('parent', id), KEEP_MS)
      call('SET', keys.imported('parent', id), job.id)
    end
  end
end

local function adopt(job)
  for _, part in ipairs(PARTS) do
    local values = take('HGETALL', part, job.id)
    if values[1] then records.note(job, 'steps', true) end
    call_all('HSET', keys[part](job.id), values)
    if part == 'steps' then link_children(job, values) end
  end
  local parent_id = take('GET', 'parent', job.id)
  local parent = parent_id and records.get(parent_id)
  if parent and parent.notes.steps then link(job, parent_id) end
end

function imported.admit(list)
  for _, job in ipairs(list) do
    if has_any(job) then adopt(job) end
  end
end

return imported
