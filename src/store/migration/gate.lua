-- No script reads or writes a record until all that an earlier release stored has been migrated.

local gate = { SIGNAL = 'UNMIGRATED data', FORMAT = 3 }
local is_open

function gate.is_migrated()
  local format = tonumber(call('GET', key('reverk:format'))) or 0
  if format <= gate.FORMAT then return format == gate.FORMAT end
  error('a later release of reverk has migrated this namespace: upgrade this program', 0)
end

-- Raises the signal on which Rust runs the migration, and then sends the script again. So call it
-- before any write, and not under pcall.
function gate.pass()
  if not (is_open or gate.is_migrated()) then error(gate.SIGNAL, 0) end
  is_open = true
end

-- For a script that only lists, and must write nothing in a namespace that has had only plain jobs.
function gate.pass_if_used()
  local signs = { key('reverk:work'), key('reverk:sequences'), key('reverk:batches'), key('reverk:batches-ended') }
  if call('EXISTS', unpack(signs)) > 0 then gate.pass() end
end

-- For the migration's own scripts.
function gate.open() is_open = true end

-- The record for an id whose key is not a string. An older process may write one at any time.
function gate.adopt(id)
  gate.pass()
  return require('migration/statuses').read(id)
end

return gate
