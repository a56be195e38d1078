-- Describes sequences, those that have stood longest first.
--
-- Request: offset, most, bytes (the most to look at).
-- Reply: total, and rows, each { key, version, length, first job's id, its queue, whether it halts }.

local ENDED_ENTRY = require('sequence/entries').ENDED_ENTRY
local first_in_sequence = require('sequence/entries').first_in_sequence
local read_entry_job = require('sequence/entries').read_entry_job
local sequence_key = require('sequence/entries').sequence_key

local index, rows, bytes_left = key('reverk:sequences'), {}, request.bytes
local found = call('ZRANGE', index, whole(request.offset), whole(request.offset + request.most - 1), 'WITHSCORES')
for i = 1, #found, 2 do
  local name = found[i]
  local first = first_in_sequence(name) or read_entry_job(ENDED_ENTRY)
  local length = call('LLEN', sequence_key(name))
  rows[#rows + 1] = { name, found[i + 1], length, first.id, first.queue, first.extras.halt_sequence and 1 or 0 }
  bytes_left = bytes_left - #first.bytes
  if bytes_left <= 0 then break end
end
return named({ total = call('ZCARD', index), rows = rows })
