-- The fast path: drops jobs that have simply succeeded from a node's lists, and takes the next ones.
--
-- Request: node, epoch, last_step, step?, day, suspect_at, jobs and bytes (the most to take in all),
--   lent? (see `messages.rs`), and queues. Each of those is an expected list (see `session.lua`) with take?
--   (the most to take), take_limited (the same, if the queue has a limit), and for its finished jobs
--   either drop (their positions), or span and keep (all positions up to span but these).
-- Reply: nil if the epoch has ended or a list is not as expected;
--   else { complaint, queues }, each queue being
--   { acknowledged, status, detail, is plain, jobs oldest first, their crash records or {}, the sum
--   of its waits unless it is watched, what a feature adds? (see `features/dispatch.lua`) }.
-- Status: unasked, more, empty, paused, limited (detail: ms to wait), saturated (no job may be
--   prefetched), lapsed, error (detail: why).

local session = require('queue/session')

local node = request.node

allow_over_maxmemory()
if not session.is_session_current() then return false end

local function acknowledge(asked)
  local list, removed = in_progress_key(asked.queue, node), 0
  if asked.span then
    -- The kept jobs move up, in order, to just below the newer ones. Then the rest is cut off.
    removed = asked.span - #asked.keep
    for i = #asked.keep, 1, -1 do
      call('LSET', list, -removed - i, call('LINDEX', list, -asked.keep[i]))
    end
    call('LTRIM', list, '0', whole(-removed - 1))
  elseif asked.drop then
    session.remove_positions(list, asked.drop)
    removed = #asked.drop
  end
  session.count('stat:processed', asked.queue, removed)
  return removed
end

local function take(...) return require('queue/take').take(...) end

local function serve(asked)
  local length, recorded = asked.length, asked.recorded
  length = length - acknowledge(asked)

  local reply, ok, status, detail = { jobs = {}, crashes = {} }, true, 'unasked', nil
  if asked.slots then ok, detail = pcall(require('features/dispatch').record_slots, asked.queue, node, asked.slots) end
  if not ok then
    status = detail
  elseif asked.take then
    ok, status, detail = pcall(take, asked, length, reply)
  end
  if not ok then status, detail = 'error', status end
  length = length + #reply.jobs
  if length ~= recorded then require('shared/lists').record_held(asked.queue, node, length) end
  local is_plain = reply.is_plain and 1 or 0
  return { 1, status, detail or '', is_plain, reply.jobs, reply.crashes, asked.sum or false, reply.of_feature }
end

local function check(asked)
  asked.recorded = tonumber(call('HGET', key('reverk:held', asked.queue), node)) or 0
  if not asked.is_watched then asked.sum = asked.waits or session.sum_of_waits(asked.queue) end
  asked.length = session.trusted_length(asked)
end

local replies = {}
local function attempt(work, i)
  local ok, reply = pcall(work, request.queues[i])
  replies[i] = not ok and { 0, 'error', reply, 0, {}, {}, false } or reply
end

for i, asked in ipairs(request.queues) do
  attempt(check, i)
  if not asked.length then return false end
end
session.record_step()
for i = 1, #request.queues do
  if not replies[i] then attempt(serve, i) end
end
return { session.report.complaint, replies }
