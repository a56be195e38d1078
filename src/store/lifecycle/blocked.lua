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

-- Sends the command once to each set that these jobs belong in. Each job has `width` arguments among
-- `arguments_of(ids)`.
local function send(list, command, width, arguments_of)
  local by_queue, queues = jobs.sort_by(list, 'queue')
  for _, queue in ipairs(queues) do
    local all, by_group = arguments_of(jobs.each(by_queue[queue], 'id')), {}
    redis.pcall(command, blocked.key(queue), unpack(all))
    local groups = jobs.in_use.group and jobs.each(by_queue[queue], 'group') or {}
    for i = 1, #groups do
      local own, last = by_group[groups[i]], i * width
      if own then
        for at = last - width + 1, last do own[#own + 1] = all[at] end
      elseif groups[i] then
        by_group[groups[i]] = { unpack(all, last - width + 1, last) }
      end
    end
    local stem = groups[1] ~= nil and blocked.key(queue, '')
    for group, own in pairs(by_group) do redis.pcall(command, stem .. group, unpack(own)) end
  end
  return queues
end

local function with_times(ids)
  local scored, before = {}, records.tick(#ids) - 1
  for i = 1, #ids do scored[2 * i - 1], scored[2 * i] = before + i, ids[i] end
  return scored
end

function blocked.add(list)
  for i = 1, #list do
    local job = list[i]
    records.set(job, 'blocked', job.bytes)
    if job.due then records.note(job, 'due', string.format('%.6f', job.due)) end
  end
  for _, queue in ipairs(send(list, 'ZADD', 2, with_times)) do redis.pcall('SADD', key('queues'), queue) end
end

-- Call it while their state still says which of them are blocked.
function blocked.remove(list)
  local leaving = {}
  for i = 1, #list do
    if list[i].state == 'blocked' then leaving[#leaving + 1] = list[i] end
  end
  if leaving[1] then send(leaving, 'ZREM', 1, function(ids) return ids end) end
end

return blocked
