-- Ends the time in which a batch's producer adds to it.
--
-- Request: id, phase (closed or abandoned).
-- Reply: refusal?.

require('ending/hooks')
local batches = require('batch/batches').batches

allow_over_maxmemory()
local batch = batches.read(request.id)
if not batch then return named({ refusal = 'no batch has the id ' .. request.id }) end
if batch.phase == 'abandoned' then
  return named({ refusal = 'batch ' .. request.id .. ' was abandoned, having been left open for too long' })
end
if batch.phase == 'open' then batches.close(batch, request.phase) end
return {}
