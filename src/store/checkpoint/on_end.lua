local on_end = require('shared/effects').on_end

-- A checkpoint goes with its job, and so stays while the job is in `dead`.
on_end({
  apply = function(job)
    local name = job.extras.checkpoint or job.crashed_digest
    if type(name) == 'string' and job.outcome ~= 'dead' then call('DEL', key('reverk:checkpoint', name)) end
  end,
})
