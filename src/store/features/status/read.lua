-- Reads the status of a tracked job.
--
-- Request: id, mailbox? (to be told when the job ends).
-- Reply: nil, or the fields of `fields.lua`.

local records = require('lifecycle/records')
local status_of = require('features/status/fields').status_of
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local MAX_WAITERS_BYTES = 1024

local job = records.get(request.id)
if not (job and job.track) then return false end

local waiters = job.notes.waiters or ''
if request.mailbox and not IS_ENDED[job.state] and not string.find(waiters, request.mailbox, 1, true) then
  allow_over_maxmemory()
  -- The oldest make room, since most of them have given up. The others go on looking by themselves.
  if #waiters > MAX_WAITERS_BYTES then waiters = string.match(waiters, '^%S+ (.*)$') or '' end
  records.note(job, 'waiters', waiters .. request.mailbox .. ' ')
end
records.flush()
return named(status_of(job))
