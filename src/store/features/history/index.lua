-- The jobs that have a tag, in two sorted sets of ids, each scored by when the job was enqueued:
--
--   reverk:tagged:TAG        those whose records have no expiry, so that this set has none either
--   reverk:tagged-ended:TAG  the others. It expires with the last of their records
--
-- A job's note `tags` has its tags, and `reverk:copy:ID` the job itself, for as long as it has a record.

local index = { MOST = 1000 }

function index.live_key(tag) return key('reverk:tagged', tag) end
function index.ended_key(tag) return key('reverk:tagged-ended', tag) end
function index.copy_key(id) return key('reverk:copy', id) end

return index
