-- Features register here what they do about a new job. They are asked only about jobs that have
-- `extras`. To keep a job out of its queue, see `hold` in `placing.lua`.
--
-- A hook has any of:
--   check(job)              Runs for every job of the step before anything is written. It returns
--                           the reason for which the whole step is refused, or nothing.
--   known(job)              Returns the id of a job that is already there in this one's stead.
--   duplicate(job, holder)  The job is not stored, because of the job with that id.
--   record(job)             The job is about to be placed.
--
-- `job` is as `place_job` takes it, with class and has_chosen_id.

local admission = {}
local function on_enqueue(hook) admission[#admission + 1] = hook end

return { on_enqueue = on_enqueue, admission = admission }
