-- Reads a stretch of a sequence's jobs. The first is empty if a long list has it.
--
-- Request: name, offset, most, bytes.
-- Reply: total, jobs.

local hooks = require('lifecycle/hooks')
local records = require('lifecycle/records')
local search = require('lifecycle/search')
local turns = require('features/sequence/turns')

require('migration/gate').pass_if_used()
local list, found, bytes = turns.key(request.name), {}, 0
local last = request.offset + request.most - 1
local ids = request.most > 0 and call('LRANGE', list, whole(request.offset), whole(last)) or {}
records.load(ids)
for i, id in ipairs(ids) do
  local job = records.get(id)
  found[i] = job and (records.body(job) or search.find(hooks.ask('list', job) or key('queue', job.queue), id)) or ''
  bytes = bytes + #found[i]
  if bytes >= request.bytes then break end
end
return named({ total = call('LLEN', list), jobs = found })
