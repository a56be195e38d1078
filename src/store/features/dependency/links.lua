-- A link says that one job or batch comes after another.
--
--   reverk:awaits:ID      what it comes after, scored by how each of those stands
--   reverk:dependants:ID  what comes after it, in the order of enqueueing
--
-- A link lasts until the later one has ended, and pins both records, so that it can read the result.

local records = require('lifecycle/records')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local links = { WAITING = 0, MET = 1, MAY_RETURN = 2, FAILED = 3 }

function links.awaits_key(id) return key('reverk:awaits', id) end
function links.dependants_key(id) return key('reverk:dependants', id) end

function links.standing(job, earlier)
  if not IS_ENDED[earlier.state] then return links.WAITING end
  if earlier.state == 'succeeded' or job.even_if_failed then return links.MET end
  return earlier.notes.may_return and links.MAY_RETURN or links.FAILED
end

function links.remove(job, earlier_id)
  call('ZREM', links.dependants_key(earlier_id), job.id)
  call('ZREM', links.awaits_key(job.id), earlier_id)
  local earlier = call('EXISTS', links.dependants_key(earlier_id)) == 0 and records.get(earlier_id)
  if not earlier then return end
  records.note(earlier, 'dependants', nil)
  records.note(earlier, 'told', nil)
  records.pin(earlier, 'dependants', false)
end

return links
