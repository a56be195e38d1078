-- A group's slots are never counted up and down. Each node has a hash of how many jobs it has
-- under way in each group, which counts only for as long as the node's in-progress list exists.

local call_all = require('shared/lists').call_all
local groups_of = require('features/group/groups').groups_of

-- `slots` is what the node says of itself: counts, by group, and is_complete if it has no others.
local function record_slots(queue, node, slots)
  local groups, freed, kept, emptied = groups_of(queue), {}, {}, {}
  local own = groups.slots .. node
  if slots.is_complete then
    freed = call('HKEYS', own)
    call('DEL', own)
  end
  for name, count in pairs(slots.counts) do
    freed[#freed + 1] = name
    if count > 0 then
      kept[#kept + 1] = name
      kept[#kept + 1] = count
    else
      emptied[#emptied + 1] = name
    end
  end
  call_all('HSET', own, kept)
  call_all('HDEL', own, emptied)
  if #kept > 0 then
    call('SADD', groups.holders, node)
  elseif call('EXISTS', own) == 0 then
    call('SREM', groups.holders, node)
  end
  groups.reconsider(freed)
end

-- The nodes that have slots. Those of a node that any reaper has emptied are freed here.
local function slot_holders(groups)
  local holders = {}
  for _, node in ipairs(call('SMEMBERS', groups.holders)) do
    if call('EXISTS', in_progress_key(groups.queue, node)) == 1 then
      holders[#holders + 1] = node
    else
      record_slots(groups.queue, node, { counts = {}, is_complete = true })
    end
  end
  return holders
end

-- Starts no job of the group for so long, unless it is already held for longer.
local function hold_group(queue, name, ms)
  local groups = groups_of(queue)
  local time = groups.time or groups.tick()
  local over = math.min(1000, call('ZCOUNT', groups.holds, '-inf', whole(time)))
  if over > 0 then call('ZREMRANGEBYRANK', groups.holds, 0, over - 1) end
  call('ZADD', groups.holds, 'GT', whole(time + ms * 1000), name)
  require('expiry/later').delete_after(groups.holds, ms + 1)
end

return { slot_holders = slot_holders, record_slots = record_slots, hold_group = hold_group }
