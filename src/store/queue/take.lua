-- Moving jobs to a node's list, within one budget for the whole exchange.

local is_alive = require('fleet/liveness').is_alive
local session = require('queue/session').session

local node = request.node
local may_take = is_alive(node)
local left = { jobs = request.jobs, bytes = request.bytes }

-- Moves up to `wanted` jobs, which the queue is known to have, within the byte budget.
local function move_jobs(asked, list, wanted)
  local source, has_large_jobs = key('queue', asked.queue), asked.has_large_jobs
  -- The first is written before it is removed, which shows that the list accepts the others.
  local jobs = { call('LINDEX', source, '-1') }
  call('LPUSH', list, jobs[1])
  call('LTRIM', source, '0', '-2')
  local size, bytes, budget, redis_call = 1, #jobs[1], left.bytes, redis.call
  while size < wanted and bytes < budget do
    -- Sizes are unknown until read, so the runs are short, and a single job once any is large.
    local length = (has_large_jobs or bytes > 4096 * size) and 1 or wanted - size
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

-- Takes from a queue that has nothing but its plain list to consider. Gives the status.
local function take_plain(asked, reply)
  local queue = asked.queue
  reply.is_plain = true
  local waiting = call('LLEN', key('queue', queue))
  if waiting == 0 then return 'empty' end
  local wanted = math.min(asked.take, left.jobs, waiting)
  if wanted == 0 or left.bytes <= 0 then return 'more' end
  take_jobs(queue, reply, function(list) return move_jobs(asked, list, wanted) end)
  return #reply.jobs == waiting and 'empty' or 'more'
end

-- Fills in `reply`, and returns its status and detail. `length` is that of the node's list.
local function take(asked, length, reply)
  if not may_take then return 'lapsed' end
  -- Most queues have none of these, and pay one command for them all. `watch.rs` has the same controls.
  local queue, large = asked.queue, require('shared/large').mark_key(asked.queue)
  local found = call('EXISTS', key('reverk:paused', queue), key('reverk:limit', queue), key('reverk:rate', queue),
    key('reverk:crashes', queue), require('features/dispatch').mark_key(queue), large)
  asked.has_large_jobs = found > 0 and call('EXISTS', large) == 1
  if found > (asked.has_large_jobs and 1 or 0) then return require('queue/controlled').take(asked, length, reply) end
  return take_plain(asked, reply)
end

return { left = left, move_jobs = move_jobs, take = take, take_jobs = take_jobs }
