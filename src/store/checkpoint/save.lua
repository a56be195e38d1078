-- Saves a running job's checkpoint, and clears its crash record.
--
-- Request: node, epoch, name, ttl_ms, and if the job has a crash record, queue and digest.
-- ARGV[2]: the checkpoint.
-- Reply: 1, or 0 if the node may have been reaped since it last knew that it held the job.

local forget_crashes = require('poison/crashes').forget_crashes
local is_in_epoch = require('shared/epoch').is_in_epoch

allow_over_maxmemory()
if not is_in_epoch(request.node, request.epoch) then return 0 end
call('SET', key('reverk:checkpoint', request.name), ARGV[2], 'PX', whole(request.ttl_ms))
if request.digest then forget_crashes(request.queue, request.digest) end
return 1
