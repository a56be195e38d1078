-- A script cannot learn a job's size without reading it, so a fetch pops several jobs at a time. That
-- would hold Redis for long if they were large. Whoever queues a large job therefore marks the
-- queue, whose jobs are then popped one by one. `enqueue.rs` has the same numbers.

local LARGE_BYTES, MARKED_SECONDS = 1024 * 1024, 7 * 86400

local large = {}

function large.mark_key(queue) return key('reverk:large', queue) end

-- No job needs the mark, so it may expire, or fail to be written.
function large.mark_if_any(queue, jobs)
  for i = 1, #jobs do
    if #jobs[i] >= LARGE_BYTES then return redis.pcall('SET', large.mark_key(queue), '1', 'EX', MARKED_SECONDS) end
  end
end

return large
