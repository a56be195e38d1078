-- Reads a status.
--
-- Request: id, with_job?, and mailbox? (to be told when the job ends).
-- Reply: nil, or the status's fields, with behind (the first job of its sequence) if it is blocked,
--   and due_at if it is in a set and the job was asked for.

local first_in_sequence = require('sequence/entries').first_in_sequence
local is_reaped = require('status/records').is_reaped
local status_key = require('status/records').status_key
local status_of = require('status/records').status_of
local write_status = require('status/records').write_status

local MAX_WAITERS_BYTES = 1024

local id = request.id
local status = status_of(id)
if not status then return false end

local waiters = status.waiters or ''
if request.mailbox and not status.is_ended and not string.find(waiters, request.mailbox, 1, true) then
  allow_over_maxmemory()
  -- The oldest make room, since most of them have given up. The others go on looking by themselves.
  if #waiters > MAX_WAITERS_BYTES then waiters = string.match(waiters, '^%S+ (.*)$') or '' end
  write_status(id, { waiters = waiters .. request.mailbox .. ' ' })
end

local names = {
  'state', 'class', 'queue', 'created_at', 'ended_at', 'attempt', 'result', 'error', 'progress',
  'sequence', 'node', 'cancel', request.with_job and 'job' or nil,
}
local reply = {}
for i, value in ipairs(call('HMGET', status_key(id), unpack(names))) do reply[names[i]] = value or nil end
if reply.state == 'running' and is_reaped(reply.node) then reply.state = 'enqueued' end
if reply.state == 'blocked' and reply.sequence then
  local first = first_in_sequence(reply.sequence)
  reply.behind = first and first.id ~= id and first.id or nil
end
local set = reply.job and ({ scheduled = 'schedule', retry = 'retry' })[reply.state]
reply.due_at = set and call('ZSCORE', key(set), reply.job) or nil
return named(reply)
