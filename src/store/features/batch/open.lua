-- Makes a batch, open for members.
--
-- Request: id, keep_ms, patience_ms, name?, parent?, after?, even_if_failed?.
-- Reply: refusal?.

require('migration/gate').pass()
local admit = require('lifecycle/admit')
local jobs = require('lifecycle/jobs')
local tally = require('features/batch/tally')

local MOST_DEPTH = 32
local outer = request.parent and tally.batch(request.parent)
local depth = outer and outer.depth + 1 or 1
if depth > MOST_DEPTH then return named({ refusal = 'batches nest at most ' .. MOST_DEPTH .. ' deep' }) end

local plan, refusal = admit.plan({ jobs.new({
  is_batch = true, track = true, class = request.name or 'batch', name = request.name, batch = request.parent,
  depth = depth, keep_ms = request.keep_ms, patience_ms = request.patience_ms,
  even_if_failed = request.even_if_failed or nil,
}, { id = request.id, after = request.after, may_close_cycle = outer and request.after and true }) })
if refusal then return named({ refusal = refusal }) end
require_command('SET', '')
admit.apply(plan)
return {}
