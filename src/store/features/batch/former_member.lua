-- A member whose id has passed to another job. If it is dead, it can no longer mend its batch.

local tally = require('features/batch/tally')

local former_member = { needs_no_id = true }

-- A member that is not tracked has no record to keep its id from being chosen.
function former_member.finish(list)
  for _, job in ipairs(list) do
    local batch = not job.track and job.batch and tally.batch(job.batch)
    job.counts_as = job.former_id
    if batch then tally.count(batch, { job }) end
  end
end

function former_member.forget(list)
  for _, job in ipairs(list) do
    local batch = job.batch and tally.batch(job.batch)
    if batch then tally.give_up(batch, job.former_id) end
  end
end
former_member.disown = former_member.forget

return former_member
