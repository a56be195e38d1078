-- Reads the statuses of jobs that a client waits for, and has it told when the others end.
--
-- Request: ids, mailbox.
-- Reply: for each job, nil or the fields of `fields.lua`. It stops early once the results are large.

local records = require('lifecycle/records')
local status_of = require('features/status/fields').status_of
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local MAX_WAITERS_BYTES = 1024
local MAX_RESULTS_BYTES = 1024 * 1024

local function subscribe(job)
  local waiters = job.notes.waiters or ''
  if IS_ENDED[job.state] or string.find(waiters, request.mailbox, 1, true) then return end
  allow_over_maxmemory()
  -- The oldest make room, since most of them have given up. The others go on looking by themselves.
  if #waiters > MAX_WAITERS_BYTES then waiters = string.match(waiters, '^%S+ (.*)$') or '' end
  records.note(job, 'waiters', waiters .. request.mailbox .. ' ')
end

records.load(request.ids)
local statuses, bytes = {}, 0
for i, id in ipairs(request.ids) do
  local job = records.get(id)
  local status = job and job.track and status_of(job)
  statuses[i] = status and named(status) or false
  if status then
    subscribe(job)
    bytes = bytes + #(status.result or '')
    if bytes >= MAX_RESULTS_BYTES then break end
  end
end
records.flush()
return statuses
