-- What a fetch asks of the features that keep a queue's jobs in lists of their own, beside its plain list.

local dispatch = {}

-- A key that exists while the queue may have such lists.
function dispatch.mark_key(queue) return key('reverk:grouped', queue) end

-- Records which of those lists a node has jobs from.
function dispatch.record_slots(queue, node, slots)
  return require('features/group/slots').record_slots(queue, node, slots)
end

-- Begins one fetch from a marked queue, for a node that wants up to `most` jobs. Gives:
--   plain_jobs    how many jobs at the front of the plain list belong there
--   is_ready()    whether one of the other lists may have a job to give
--   take(list, wanted, unprefetched, most_bytes)
--                 moves up to `wanted` jobs to the node's list, and returns them and their bytes
--   is_saturated  whether `take` stopped at a job that may not be prefetched
--   finish()      whether another job may go at once, and the feature's part of the reply
function dispatch.begin(queue, node, most) return require('features/group/turns').begin_turns(queue, node, most) end

return dispatch
