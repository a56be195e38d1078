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
  local by_queue, queues = jobs.sort_by(list, function(job) return job.queue end)
  for _, queue in ipairs(queues) do
    change(blocked.key(queue), by_queue[queue], queue)
    if jobs.in_use.group then
      local by_group, groups = jobs.sort_by(by_queue[queue], function(job) return job.group end)
      for _, group in ipairs(groups) do change(blocked.key(queue, group), by_group[group]) end
    end
  end
end

function blocked.add(list)
  for _, job in ipairs(list) do
    records.set(job, 'blocked', job.bytes)
    if job.due then records.note(job, 'due', string.format('%.6f', job.due)) end
  end
  each_set(list, function(set, members, queue)
    local scored = {}
    for i, job in ipairs(members) do scored[2 * i - 1], scored[2 * i] = job.changed_at, job.id end
    redis.pcall('ZADD', set, unpack(scored))
    if queue then redis.pcall('SADD', key('queues'), queue) end
  end)
end

-- Call it while their state still says which of them are blocked.
function blocked.remove(list)
  local leaving = {}
  for _, job in ipairs(list) do leaving[#leaving + 1] = job.state == 'blocked' and job or nil end
  each_set(leaving, function(set, members) redis.pcall('ZREM', set, unpack(jobs.each(members, 'id'))) end)
end

return blocked
