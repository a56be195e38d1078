-- Moving jobs to a node's list, within one budget for the whole exchange.

local session = require('queue/session').session

local node = request.node
local left = { jobs = request.jobs, bytes = request.bytes }

-- Moves up to `wanted` jobs, which the queue is known to have, within the byte budget.
local function move_jobs(queue, list, wanted)
  local source = key('queue', queue)
  -- The first is written before it is removed, which shows that the list accepts the others.
  local jobs = { call('LINDEX', source, '-1') }
  call('LPUSH', list, jobs[1])
  call('LTRIM', source, '0', '-2')
  local size, bytes, budget, redis_call = 1, #jobs[1], left.bytes, redis.call
  while size < wanted and bytes < budget do
    -- Sizes are unknown until read, so the runs are short, and a single job once any is large.
    local length = bytes > 4096 * size and 1 or wanted - size
    local run = redis_call('RPOP', source, length >= 8 and '8' or length)
    for i = 1, #run do
      local job = run[i]
      jobs[size + i], bytes = job, bytes + #job
    end
    size = size + #run
  end
  -- The last run may have gone past the budget.
  while size > 1 and bytes - #jobs[size] >= budget and tonumber(redis.pcall('RPUSH', source, jobs[size])) do
    jobs[size], size, bytes = nil, size - 1, bytes - #jobs[size]
  end
  if size > 1 then call('LPUSH', list, unpack(jobs, 2)) end
  left.jobs, left.bytes = left.jobs - size, left.bytes - bytes
  return jobs
end

-- Fills in `reply.jobs` through `move`, so that any reaper can find them.
local function take_jobs(queue, reply, move)
  call('SADD', key('verk_nodes'), node)
  call('SADD', node_queues_key(node), queue)
  reply.jobs = move(in_progress_key(queue, node))
  call('HINCRBY', session, 'taken:' .. queue, #reply.jobs)
end

return { left = left, move_jobs = move_jobs, take_jobs = take_jobs }
