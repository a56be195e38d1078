-- Sorted sets that count and list the blocked jobs of each queue, and of each of its groups, by when
-- they became blocked. No job depends on them.

local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')

local blocked_index = {}

function blocked_index.key(queue, group)
  -- Both a queue's name and a group's may have colons.
  if group then return key('reverk:group-blocked', #queue .. ':' .. queue .. ':' .. group) end
  return key('reverk:blocked', queue)
end

-- Sends a command to the set of these jobs' queue, and its share of the arguments to that of each group.
local function send(command, queue, list, arguments)
  redis.pcall(command, blocked_index.key(queue), unpack(arguments))
  if not jobs.in_use.group then return end
  local groups, shares, stem = jobs.each(list, 'group'), {}, blocked_index.key(queue, '')
  local per_job = #arguments / #groups
  for i = 1, #groups do
    local group, first, last = groups[i], (i - 1) * per_job + 1, i * per_job
    local share = shares[group]
    if share then
      for at = first, last do share[#share + 1] = arguments[at] end
    elseif group then
      shares[group] = { unpack(arguments, first, last) }
    end
  end
  for group, share in pairs(shares) do redis.pcall(command, stem .. group, unpack(share)) end
end

function blocked_index.add(list)
  local by_queue, queues = jobs.sort_by(list, 'queue')
  for _, queue in ipairs(queues) do
    local ids = jobs.each(by_queue[queue], 'id')
    local scored, before = {}, records.tick(#ids) - 1
    for i = 1, #ids do scored[2 * i - 1], scored[2 * i] = before + i, ids[i] end
    send('ZADD', queue, by_queue[queue], scored)
    redis.pcall('SADD', key('queues'), queue)
  end
end

function blocked_index.remove(list)
  local by_queue, queues = jobs.sort_by(list, 'queue')
  for _, queue in ipairs(queues) do send('ZREM', queue, by_queue[queue], jobs.each(by_queue[queue], 'id')) end
end

return blocked_index
