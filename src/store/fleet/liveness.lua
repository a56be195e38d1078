-- Verk's keys alone cannot say who is alive, or who holds jobs: a full Redis evicts the key that
-- expires, and Verk's reaper deletes the others whenever it gets to it. So this hash, which has no
-- expiry, maps NODE to the millisecond until which it is alive. It also has a field NODE:QUEUE for
-- each list that a wait for a job may have added to.
local own_nodes = key('reverk:nodes')

local function ms_to_live(node) return (tonumber(call('HGET', own_nodes, node)) or 0) - now() * 1000 end

local function is_alive(node) return call('EXISTS', key('verk:node', node)) == 1 or ms_to_live(node) > 0 end

local function end_life(node)
  call('DEL', key('verk:node', node))
  if call('HEXISTS', own_nodes, node) == 1 then call('HSET', own_nodes, node, 0) end
end

return { end_life = end_life, is_alive = is_alive, ms_to_live = ms_to_live, own_nodes = own_nodes }
