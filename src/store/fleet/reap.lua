-- Moves one chunk of a dead node's jobs back to the front of their queues, and deregisters the
-- node once it holds none. Any number of these may race, or stop halfway.
--
-- Request: node, witness? (the reaper's node), crashed (false after a clean stop), suspect_at,
--   crashes_ttl_ms, deaths_kept.
-- Reply: status (alive, more, reaped, gone or blocked), moved?, complaint?.

local count_recovered = require('fleet/deaths').count_recovered
local record_death = require('fleet/deaths').record_death
local gather = require('shared/lists').gather
local record_held = require('shared/lists').record_held

allow_over_maxmemory()
local node = request.node
if call('EXISTS', key('verk:node', node)) == 1 then return named({ status = 'alive' }) end
-- A reaper whose own key has lapsed is looking at an outage, not at a death.
if request.witness and call('EXISTS', key('verk:node', request.witness)) == 0 then
  return named({ status = 'alive' })
end
-- Should the node come back, the positions it remembers are no longer true.
redis.pcall('HDEL', key('reverk:session', node), 'epoch')

local function count_crashes(queue, jobs)
  -- Identical jobs share a digest, and one crash is still one.
  local crashes, digests = key('reverk:crashes', queue), {}
  for _, job in ipairs(jobs) do digests[redis.sha1hex(job)] = true end
  for digest in pairs(digests) do
    -- Beyond this, only a crash that points at the job raises the count.
    if call('HINCRBY', crashes, digest, 1) > request.suspect_at then call('HINCRBY', crashes, digest, -1) end
  end
  call('PEXPIRE', crashes, whole(request.crashes_ttl_ms))
  call('INCRBY', key('reverk:recovered'), #jobs)
end

-- The newest go back first, so the oldest end up at the very front.
local function give_back(queue)
  local list = in_progress_key(queue, node)
  local jobs = gather(function(skip) return call('LRANGE', list, skip, skip) end, 300, 512 * 1024)
  if #jobs > 0 then
    call('RPUSH', key('queue', queue), unpack(jobs))
    call('LTRIM', list, #jobs, -1)
    pcall(call, 'SADD', key('queues'), queue)
    if request.crashed then
      pcall(count_crashes, queue, jobs)
      pcall(count_recovered, node, #jobs)
    end
  end
  pcall(record_held, queue, node, call('LLEN', list))
  return #jobs
end

local complaint
for _, queue in ipairs(call('SMEMBERS', node_queues_key(node))) do
  local ok, result = pcall(give_back, queue)
  if not ok then
    complaint = result
  elseif result > 0 then
    return named({ status = 'more', moved = result })
  end
end
if complaint then return named({ status = 'blocked', complaint = complaint }) end

local was_registered = call('SREM', key('verk_nodes'), node) == 1
if was_registered and request.crashed then pcall(record_death, node, request.deaths_kept) end
call('DEL', node_queues_key(node), key('reverk:session', node), key('reverk:node', node))
return named({ status = was_registered and 'reaped' or 'gone' })
