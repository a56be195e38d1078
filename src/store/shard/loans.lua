-- Ends the loans of processes that have gone. A node's session is deleted when the node is reaped,
-- or when another process takes its id.
local function sweep_loans(queue)
  local lent = key('reverk:lent', queue)
  for _, node in ipairs(call('HKEYS', lent)) do
    if call('HEXISTS', key('reverk:session', node), 'loan:' .. queue) == 0 then call('HDEL', lent, node) end
  end
end

return { sweep_loans = sweep_loans }
