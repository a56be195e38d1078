-- A duty of the whole fleet is done by two nodes, so that its cost does not grow with the fleet
-- and one death does not interrupt it. Each place is held for a lifetime at a time.

-- `wanted` maps each duty's name to whether the node would do it. Returns the names of those that
-- it now holds a place for, and gives up its others.
local function claim_duties(node, wanted, time, lifetime_ms)
  local places, names = key('reverk:duties'), {}
  for name in pairs(wanted) do
    names[#names + 1] = name .. ':1'
    names[#names + 1] = name .. ':2'
  end
  local holders, held, claims, is_new = call('HMGET', places, unpack(names)), {}, {}, false
  for first = 1, #names, 2 do
    local name, own, free = string.sub(names[first], 1, -3), nil, nil
    for i = first, first + 1 do
      local lasts, holder = string.match(holders[i] or '', '^(%d+) (.*)$')
      if holder == node then own = names[i] elseif not holder or tonumber(lasts) < time * 1000 then free = names[i] end
    end
    if wanted[name] and (own or free) then
      held[#held + 1], is_new = name, is_new or not own
      claims[#claims + 1] = own or free
      claims[#claims + 1] = whole(time * 1000 + lifetime_ms) .. ' ' .. node
    elseif own then
      call('HDEL', places, own)
    end
  end
  if #claims > 0 then call('HSET', places, unpack(claims)) end
  if is_new then call('PEXPIRE', places, 86400000) end
  return held
end

return { claim_duties = claim_duties }
