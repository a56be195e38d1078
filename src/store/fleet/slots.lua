-- Removes the slots of those of `holders` that are neither alive nor waiting to be reaped.
local function sweep_slots(queue, holders)
  local keys = {}
  for i, node in ipairs(holders) do keys[i] = key('verk:node', node) end
  if #keys == 0 or #keys > 1000 or call('EXISTS', unpack(keys)) == #keys then return end
  for i, node in ipairs(holders) do
    if call('EXISTS', keys[i]) == 0 and call('SISMEMBER', key('verk_nodes'), node) == 0 then
      call('HDEL', key('reverk:held', queue), node)
    end
  end
end

return { sweep_slots = sweep_slots }
