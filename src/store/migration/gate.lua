-- No script reads or writes a record until all that an earlier release stored has been migrated.

local gate = { SIGNAL = 'UNMIGRATED data' }
local FORMAT = 3
local is_open

-- Raises the signal on which Rust runs the migration, and then sends the script again. So call it
-- before any write, and not under pcall.
function gate.pass()
  if is_open then return end
  local format = tonumber(call('GET', key('reverk:format'))) or 0
  if format < FORMAT then error(gate.SIGNAL, 0) end
  if format > FORMAT then error('a later release of reverk has migrated this namespace: upgrade this program', 0) end
  is_open = true
end

-- For the migration's own scripts.
function gate.open() is_open = true end

-- The record for an id whose key is not a string.
function gate.adopt(id)
  gate.pass()
  call('GET', key('reverk:status', id))
end

return gate
