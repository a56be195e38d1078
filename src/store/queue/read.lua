-- Reads a bounded part of a node's in-progress list.
--
-- Request: node, epoch, last_step, queue, skip (how many of the oldest jobs).
-- Reply: nil if the epoch has ended; else the jobs, oldest first.

local is_session_current = require('queue/session').is_session_current
local from_right = require('shared/lists').from_right
local gather = require('shared/lists').gather

if not is_session_current() then return false end
return (gather(from_right(in_progress_key(request.queue, request.node), request.skip), 1000, 1024 * 1024))
