-- A checkpoint goes with its job, and so stays while the job may return.

local checkpoints = require('features/checkpoint/checkpoints')

local hooks = { needs_no_id = true }

function hooks.moved(list)
  for _, job in ipairs(list) do checkpoints.keep(job.checkpoint) end
end

function hooks.forget(list)
  for _, job in ipairs(list) do checkpoints.forget(job.checkpoint) end
end

hooks.unload = hooks.forget

function hooks.finish(list)
  for _, job in ipairs(list) do
    if job.notes.may_return then checkpoints.keep(job.checkpoint) else checkpoints.forget(job.checkpoint) end
  end
end

return hooks
