local sweep_slots = require('fleet/slots').sweep_slots
local sweep_loans = require('shard/loans').sweep_loans

-- How many of a limit's slots are free, if `node` uses `own` of them. Each peer uses as many as it
-- holds jobs, or with shards, as many as it has borrowed, which include those.
local function free_slots(queue, node, limit, own)
  local slots = tonumber(limit) or error(key('reverk:limit', queue) .. ' is not a number', 0)
  local used, peers = {}, {}
  for _, name in ipairs({ 'reverk:held', 'reverk:lent' }) do
    local counts = call('HGETALL', key(name, queue))
    for i = 1, #counts, 2 do
      local peer = counts[i]
      if peer ~= node then
        if not used[peer] then peers[#peers + 1] = peer end
        used[peer] = math.max(used[peer] or 0, tonumber(counts[i + 1]) or 0)
      end
    end
  end
  for _, count in pairs(used) do slots = slots - count end
  -- The nodes that reap may not serve this queue.
  if slots <= own and #peers > 0 then
    pcall(sweep_slots, queue, peers)
    pcall(sweep_loans, queue)
  end
  return math.floor(slots - own)
end

return { free_slots = free_slots }
