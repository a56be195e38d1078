-- Describes sequences: those that are halted, and then those that have stood longest.
--
-- Request: offset, most.
-- Reply: total, and rows, each { key, score, length, first job's id, its queue if that is known, whether it is blocked }.

local records = require('lifecycle/records')
local turns = require('features/sequence/turns')

require('migration/gate').pass_if_used()
local rows = {}
local found = call('ZRANGE', turns.INDEX, whole(request.offset), whole(request.offset + request.most - 1), 'WITHSCORES')
for i = 1, #found, 2 do
  local list = turns.key(found[i])
  local first = call('LINDEX', list, 0)
  local job = first and records.get(first)
  rows[#rows + 1] = { found[i], found[i + 1], call('LLEN', list), first, job and job.queue or '', job and job.state == 'blocked' and 1 or 0 }
end
return named({ total = call('ZCARD', turns.INDEX), rows = rows })
