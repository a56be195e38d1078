-- Keeps a node's key alive, unless another live process has its id.
--
-- Request: node, owner (random per process), is_first, lifetime_ms, duties.
-- Reply: status (alive, revived or taken), time (Redis's), quiet? (an operator's last request),
--   duties (those that are this node's).

local claim_duties = require('fleet/duties').claim_duties
local is_alive = require('fleet/liveness').is_alive
local own_nodes = require('fleet/liveness').own_nodes

allow_over_maxmemory()
local node = request.node
local session, was_alive = key('reverk:session', node), is_alive(node)
local owner, quiet = unpack(call('HMGET', session, 'owner', 'quiet'))
local seconds = now()
local time = string.format('%.6f', seconds)

-- A live key without an owner is a Verk node's, or, if we have beaten before, our own.
if was_alive and owner ~= request.owner and (owner or request.is_first) then
  return named({ status = 'taken', time = time })
end

local deadline = whole(math.floor(seconds * 1000) + request.lifetime_ms)
-- Every wait for a job changes this hash twice.
if was_alive then
  call('HSET', own_nodes, node, deadline)
else
  require('shared/lists').set_in_table(own_nodes, node, deadline)
end
-- Verk's reaper deregisters a node that it once saw dead, even if that has come back.
if call('SADD', key('verk_nodes'), node) == 1 then was_alive = false end
call('SET', key('verk:node', node), 'alive', 'PX', whole(request.lifetime_ms))
if owner ~= request.owner then
  call('DEL', session)
  call('HSET', session, 'owner', request.owner)
elseif not was_alive then
  -- Any reaper may have been at the node's lists in the meantime.
  call('HDEL', session, 'epoch')
end
-- If the places cannot be kept, every node does every duty.
local has_places, duties = pcall(claim_duties, node, request.duties, seconds, request.lifetime_ms)
return named({
  duties = has_places and duties or nil,
  status = was_alive and owner == request.owner and 'alive' or 'revived',
  time = time,
  quiet = owner == request.owner and quiet or nil,
})
