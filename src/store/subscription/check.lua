-- Enrols a node that can be seen to hold its subscription, and ends the lives of enrolled nodes
-- that have been without theirs for as long as they allow.
--
-- Request: own? ({ node, owner, grace_ms }), may_judge.
-- Reply: is_seen and is_enrolled (of the node itself), dead (the nodes whose keys this has deleted),
--   next_in_ms? (when another may be due).

local end_life = require('fleet/liveness').end_life
local is_alive = require('fleet/liveness').is_alive

allow_over_maxmemory()
local enrolled, time = key('reverk:subscribed'), math.floor(now() * 1000)
local reply = { dead = {} }

local function is_subscribed(owner) return redis.call('PUBSUB', 'NUMSUB', key('reverk:alive', owner))[2] > 0 end
local function is_live(node, owner)
  return is_alive(node) and redis.pcall('HGET', key('reverk:session', node), 'owner') == owner
end

local own = request.own
if own and is_subscribed(own.owner) then
  reply.is_seen = 1
  if is_live(own.node, own.owner) then
    reply.is_enrolled = 1
    -- This also wipes out any note that the node was missed.
    call('HSET', enrolled, own.node, own.owner .. ' ' .. whole(own.grace_ms))
  end
end

-- An absence counts only while somebody has been looking: a longer gap may have been Redis's own.
local LONGEST_GAP_MS = 1000

local function judge(node, entry)
  local owner, grace, since, last = string.match(entry, '^(%S+) (%d+) ?(%d*) ?(%d*)$')
  if owner and is_subscribed(owner) then return end
  if not owner or not is_live(node, owner) then return call('HDEL', enrolled, node) end
  since = time - (tonumber(last) or 0) <= LONGEST_GAP_MS and tonumber(since) or time
  local left = since + grace - time
  if left > 0 then
    reply.next_in_ms = math.min(left, reply.next_in_ms or left)
    return call('HSET', enrolled, node, table.concat({ owner, grace, whole(since), whole(time) }, ' '))
  end
  end_life(node)
  call('HDEL', enrolled, node)
  reply.dead[#reply.dead + 1] = node
end

-- However many nodes ask, the fleet is gone through at most twenty times a second.
if request.may_judge and (reply.is_enrolled or not own) and call('SET', key('reverk:subscribed-check'), 1, 'NX', 'PX', 50) then
  local entries = call('HGETALL', enrolled)
  for i = 1, #entries, 2 do judge(entries[i], entries[i + 1]) end
end
return named(reply)
