-- Refuses a new job that would wait for itself. The walk goes back from the job through all that it
-- waits for, and gives up after a thousand jobs; `doctor` finds the cycles that are left.
--
-- Features say what waits for what:
--   waits_for(job, add, sharing)  Calls add(id) for each that must end before the job starts, and
--                                 add(id, true) for a batch that must start first. `sharing(field, value)`
--                                 lists the new jobs before this one that have this value.
--   waits_to_end(job, add, sharing)  The same, for what a batch waits for once it has started.
--   holds_up(job, add)            Calls add(id) for each batch that cannot end before this job has.
--   clash(job, other)             Why the new job may not wait for the other, whatever lies between them.

local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')

local cycles = {}
local visits_left = 1000

-- The ids of the batches that cannot end before this job has: as a set, and joined into a string.
local function held_up_by(job)
  local ids, found = {}, {}
  local function add(id)
    if not id or ids[id] then return end
    ids[id], found[#found + 1] = true, id
    if records.get(id) then hooks.ask('holds_up', records.get(id), add) end
  end
  hooks.ask('holds_up', job, add)
  return ids, table.concat(found, '\255')
end

-- Walks back from the job, and returns the first thing that `search.judge(link, other)` does. A search
-- also has `step`, `sharing`, and in `seen` what earlier walks for the same purpose have found harmless.
-- With `with_kept`, it takes the jobs that may return to have done so.
local function walk(job, search)
  local seen, queue, at = search.seen, {}, 1
  local function follow(waiter, via, is_start)
    hooks.ask(is_start and 'waits_for' or 'waits_to_end', waiter, function(id, is_for_start)
      local name = is_for_start and '\255' .. id or id
      if not seen[name] and id ~= job.id then
        seen[name], queue[#queue + 1] = true, { id = id, via = via or id, is_start = is_for_start }
      end
    end, search.sharing)
  end
  follow(job, nil, true)
  while queue[at] and visits_left > 0 do
    local link = queue[at]
    local other = search.step[link.id] or records.get(link.id)
    if other and jobs.IS_ENDED[other.state] and not (search.with_kept and other.notes.may_return) then other = nil end
    local found = search.judge(link, other)
    if found then return found end
    if other then
      follow(other, link.via, true)
      if not link.is_start then follow(other, link.via, false) end
    end
    at, visits_left = at + 1, visits_left - 1
  end
end

local function cause_of_cycle(job, held_up, step, sharing, seen)
  local function judge(link, other)
    if held_up[link.id] and not link.is_start then return link.via .. ' cannot end before batch ' .. link.id end
    return other and hooks.ask('clash', job, other)
  end
  return walk(job, { judge = judge, step = step, sharing = sharing, seen = seen })
end

-- The position of the first of these ids whose job cannot start before this one has ended.
function cycles.first_waiter(job, ids)
  local held_up = held_up_by(job)
  local search = { step = {}, sharing = function() return {} end, seen = {}, with_kept = true }
  function search.judge(link) return link.id == job.id or held_up[link.id] and not link.is_start end
  for position, id in ipairs(ids) do
    if visits_left <= 0 then return nil end
    local waiter = records.get(id)
    if waiter and waiter.state == 'blocked' and walk(waiter, search) then return position end
    search.seen[id], visits_left = true, visits_left - 1
  end
end

function cycles.refusal(list, step)
  local before, by_field, seen = {}, {}, {}
  local function sharing(field, value)
    local index = by_field[field] or { read = 0, lists = {} }
    by_field[field] = index
    for i = index.read + 1, #before do
      local shared = before[i][field]
      if shared then
        index.lists[shared] = index.lists[shared] or {}
        table.insert(index.lists[shared], before[i])
      end
    end
    index.read = #before
    return index.lists[value] or {}
  end
  for _, job in ipairs(list) do
    if job.may_close_cycle and visits_left > 0 then
      local held_up, batches = held_up_by(job)
      local scope = batches .. '\254' .. (job.sequence or '')
      seen[scope] = seen[scope] or {}
      local cause = cause_of_cycle(job, held_up, step, sharing, seen[scope])
      if cause then return 'it would make a cycle: ' .. cause end
    end
    before[#before + 1] = job
  end
end

return cycles
