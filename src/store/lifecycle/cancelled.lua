-- Whether a job has been asked to stop.

local records = require('lifecycle/records')

-- Asks about the job or the batch with this id, and about the batches around it. Marks are found
-- without a record, since most jobs have none.
local function is_cancelled(id)
  while id do
    if call('ZSCORE', key('reverk:cancelled'), id) then return true end
    local record = records.get(id)
    id = record and record.batch
  end
  return false
end

return { is_cancelled = is_cancelled }
