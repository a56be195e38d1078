-- Reads the sequences: those that are halted, and then those that have stood longest.
--
-- Request: offset and most; or names.
-- Reply: { how many there are, their keys }; or for each name that has jobs { key, score, length, first job's id }.

local turns = require('features/sequence/turns')

require('migration/gate').pass_if_used()
if not request.names then
  local last = whole(request.offset + request.most - 1)
  return { call('ZCARD', turns.INDEX), call('ZRANGE', turns.INDEX, whole(request.offset), last) }
end

local rows = {}
for _, name in ipairs(request.names) do
  local list, score = turns.key(name), call('ZSCORE', turns.INDEX, name)
  local first = score and call('LINDEX', list, 0)
  rows[#rows + 1] = first and { name, score, call('LLEN', list), first } or nil
end
return rows
