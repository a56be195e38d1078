-- Runs just before a tracked job starts, so that a cancel either stops it here or finds it running.
--
-- Request: id, node, class, queue, attempt, epoch?.
-- Reply: 1, or 0 if the job has been cancelled; nil if it needs the node's current epoch.

local is_in_epoch = require('shared/epoch').is_in_epoch
local begin_status = require('status/records').begin_status
local status_of = require('status/records').status_of
local write_status = require('status/records').write_status

allow_over_maxmemory()
local status = status_of(request.id)
if status and status.cancel then return 0 end
-- Either another program or a reaper has put the job into its queue, or this request is late and
-- would undo what a later run has written.
if (not status or status.state ~= 'enqueued') and not is_in_epoch(request.node, request.epoch) then return false end
local fields = { state = 'running', node = request.node, attempt = request.attempt, queue = request.queue }
if status and not status.is_ended then
  write_status(request.id, fields)
else
  fields.class = request.class
  begin_status(request.id, fields)
end
return 1
