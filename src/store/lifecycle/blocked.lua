-- A blocked job is the body of its record. These sorted sets count and list the blocked jobs of each
-- queue, and of each of its groups, by when they became blocked. No job depends on them.

local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')

local blocked = {}

function blocked.key(queue, group)
  -- Both a queue's name and a group's may have colons.
  if group then return key('reverk:group-blocked', #queue .. ':' .. queue .. ':' .. group) end
  return key('reverk:blocked', queue)
end

-- Calls change(set, ids, times, queue?) for each set that these jobs belong in.
local function each_set(list, change, times_field)
  local by_queue, queues = jobs.sort_by(list, 'queue')
  for _, queue in ipairs(queues) do
    local ids, times = jobs.each(by_queue[queue], 'id'), times_field and jobs.each(by_queue[queue], times_field)
    change(blocked.key(queue), ids, times, queue)
    for i, group in ipairs(jobs.in_use.group and jobs.each(by_queue[queue], 'group') or {}) do
      if group then change(blocked.key(queue, group), { ids[i] }, times and { times[i] }) end
    end
  end
end

local function add_to_set(set, ids, times, queue)
  local scored = {}
  for i = 1, #ids do scored[2 * i - 1], scored[2 * i] = times[i], ids[i] end
  redis.pcall('ZADD', set, unpack(scored))
  if queue then redis.pcall('SADD', key('queues'), queue) end
end

function blocked.add(list)
  for i = 1, #list do
    local job = list[i]
    records.set(job, 'blocked', job.bytes)
    if job.due then records.note(job, 'due', string.format('%.6f', job.due)) end
  end
  each_set(list, add_to_set, 'changed_at')
end

-- Call it while their state still says which of them are blocked.
function blocked.remove(list)
  local leaving = {}
  for i = 1, #list do
    if list[i].state == 'blocked' then leaving[#leaving + 1] = list[i] end
  end
  each_set(leaving, function(set, ids) redis.pcall('ZREM', set, unpack(ids)) end)
end

return blocked
