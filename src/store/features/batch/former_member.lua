-- A dead member whose id has passed to another job. It can no longer mend its batch.

local tally = require('features/batch/tally')

local former_member = {}

function former_member.forget(list)
  for _, job in ipairs(list) do
    local batch = job.batch and tally.batch(job.batch)
    if batch then tally.give_up(batch, job.former_id) end
  end
end
former_member.disown = former_member.forget

return former_member
