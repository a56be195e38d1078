-- Moves one chunk of a dead node's jobs back to the front of their queues, and deregisters the
-- node once it holds none. Any number of these may race, or stop halfway.
--
-- Request: node, witness? (the reaper's node), crashed (false after a clean stop), suspect_at,
--   crashes_ttl_ms, deaths_kept, crash_metrics.
-- Reply: status (alive, more, reaped, gone or blocked), moved?, complaint?.

local delete_after = require('expiry/later').delete_after
local count_recovered = require('fleet/deaths').count_recovered
local record_death = require('fleet/deaths').record_death
local is_alive = require('fleet/liveness').is_alive
local own_nodes = require('fleet/liveness').own_nodes
local gather = require('shared/lists').gather
local record_held = require('shared/lists').record_held

allow_over_maxmemory()
local node = request.node
if is_alive(node) then return named({ status = 'alive' }) end
if request.witness then
  -- A reaper that has lapsed itself is looking at an outage, not at a death. If only its key is
  -- missing, Redis is evicting, and a node that has nothing but a key cannot be judged.
  local is_sure = call('EXISTS', key('verk:node', request.witness)) == 1
    or (is_alive(request.witness) and call('HEXISTS', own_nodes, node) == 1)
  if not is_sure then return named({ status = 'alive' }) end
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
  delete_after(crashes, request.crashes_ttl_ms)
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
      pcall(require('metrics/crashes').count, node, jobs, request.crash_metrics)
    end
  end
  pcall(record_held, queue, node, call('LLEN', list))
  return #jobs
end

local complaint
local function give_back_some(queues)
  for _, queue in ipairs(queues) do
    local ok, result = pcall(give_back, queue)
    if not ok then complaint = result elseif result > 0 then return result end
  end
end

local moved = give_back_some(call('SMEMBERS', node_queues_key(node)))
if moved then return named({ status = 'more', moved = moved }) end

-- Verk's reaper may have deregistered the node while it held jobs. Our own records lead to those.
local session, own_fields, queues = key('reverk:session', node), { node }, {}
for _, field in ipairs(redis.pcall('HKEYS', session)) do queues[#queues + 1] = string.match(field, '^taken:(.*)') end
for _, field in ipairs(call('HKEYS', own_nodes)) do
  if string.sub(field, 1, #node + 1) == node .. ':' then
    own_fields[#own_fields + 1], queues[#queues + 1] = field, string.sub(field, #node + 2)
  end
end
moved = give_back_some(queues)
if moved then
  call('SADD', key('verk_nodes'), node)
  return named({ status = 'more', moved = moved })
end
if complaint then return named({ status = 'blocked', complaint = complaint }) end

local was_registered = call('SREM', key('verk_nodes'), node) == 1
if was_registered and request.crashed then pcall(record_death, node, request.deaths_kept) end
call('DEL', node_queues_key(node), session, key('reverk:node', node))
redis.pcall('HDEL', key('reverk:subscribed'), node)
for _, field in ipairs(own_fields) do call('HDEL', own_nodes, field) end
return named({ status = was_registered and 'reaped' or 'gone' })
