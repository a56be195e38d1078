local checkpoints = require('features/checkpoint/checkpoints')
local on_end = require('shared/effects').on_end

local function keep(job)
  if type(job.extras.checkpoint) == 'string' then checkpoints.keep(job.extras.checkpoint) end
end

-- A checkpoint goes with its job, and so stays while the job is in `dead`.
on_end({
  put_off = keep,
  apply = function(job)
    if job.outcome == 'dead' then return keep(job) end
    local name = job.extras.checkpoint or job.crashed_digest
    if type(name) == 'string' then checkpoints.forget(name) end
  end,
})
