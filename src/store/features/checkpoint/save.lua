-- Saves a running job's checkpoint. One that differs from the last clears the job's crash record.
--
-- Request: node, epoch, name, and if the job has a crash record, queue and digest.
-- ARGV[2]: the checkpoint.
-- Reply: nil if the node may have been reaped since it last knew that it held the job; else
--   whether the record was cleared.

local checkpoint_key = require('features/checkpoint/checkpoints').checkpoint_key
local forget_crashes = require('poison/crashes').forget_crashes
local is_in_epoch = require('shared/epoch').is_in_epoch

allow_over_maxmemory()
if not is_in_epoch(request.node, request.epoch) then return false end
local clears = request.digest and call('GET', checkpoint_key(request.name)) ~= ARGV[2]
call('SET', checkpoint_key(request.name), ARGV[2])
if clears then forget_crashes(request.queue, request.digest) end
return clears and 1 or 0
