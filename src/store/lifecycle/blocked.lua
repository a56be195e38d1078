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

local function each_set(list, change)
  local by_queue, queues = jobs.sort_by(list, 'queue')
  for _, queue in ipairs(queues) do
    change(blocked.key(queue), by_queue[queue], queue)
    if jobs.in_use.group then
      local by_group, groups = jobs.sort_by(by_queue[queue], 'group')
      for _, group in ipairs(groups) do change(blocked.key(queue, group), by_group[group]) end
    end
  end
end

function blocked.add(list)
  for i = 1, #list do
    local job = list[i]
    records.set(job, 'blocked', job.bytes)
    if job.due then records.note(job, 'due', string.format('%.6f', job.due)) end
  end
  each_set(list, function(set, members, queue)
    local scored = {}
    for i = 1, #members do scored[2 * i - 1], scored[2 * i] = members[i].changed_at, members[i].id end
    redis.pcall('ZADD', set, unpack(scored))
    if queue then redis.pcall('SADD', key('queues'), queue) end
  end)
end

-- Call it while their state still says which of them are blocked.
function blocked.remove(list)
  local leaving = {}
  for i = 1, #list do
    if list[i].state == 'blocked' then leaving[#leaving + 1] = list[i] end
  end
  each_set(leaving, function(set, members) redis.pcall('ZREM', set, unpack(jobs.each(members, 'id'))) end)
end

return blocked
