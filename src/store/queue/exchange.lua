-- The fast path: drops jobs that have simply succeeded from a node's lists, and takes the next ones.
--
-- Request: node, epoch, last_step, step?, day, suspect_at, jobs and bytes (the most to take in all),
--   lent? (see `messages.rs`), and queues. Each of those is a belief (see `session.lua`) with take?
--   (the most to take), take_limited (the same, if the queue has a limit), and for its finished jobs
--   either drop (their positions), or span and keep (all positions up to span but these).
-- Reply: nil if the epoch has ended or a list is not as believed;
--   else { complaint, queues }, each queue being
--   { acknowledged, status, detail, is plain, jobs oldest first, their crash records or {}, the sum
--   of its waits unless it is watched, what a feature adds? (see `features/dispatch.lua`) }.
-- Status: unasked, more, empty, paused, limited (detail: ms to wait), saturated (no job may be
--   prefetched), lapsed, error (detail: why).

local dispatch = require('features/dispatch')
local is_alive = require('fleet/liveness').is_alive
local count = require('queue/session').count
local is_session_current = require('queue/session').is_session_current
local record_step = require('queue/session').record_step
local remove_positions = require('queue/session').remove_positions
local report = require('queue/session').report
local sum_of_waits = require('queue/session').sum_of_waits
local trusted_length = require('queue/session').trusted_length
local left = require('queue/take').left
local move_jobs = require('queue/take').move_jobs
local take_jobs = require('queue/take').take_jobs
local record_held = require('shared/lists').record_held

local node = request.node

allow_over_maxmemory()
if not is_session_current() then return false end

local may_take = is_alive(node)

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
    remove_positions(list, asked.drop)
    removed = #asked.drop
  end
  count('stat:processed', asked.queue, removed)
  return removed
end

-- Fills in `reply`, and returns its status and detail.
local function take(asked, length, reply)
  local queue, source = asked.queue, key('queue', asked.queue)
  if not may_take then return 'lapsed' end
  -- Most queues have none of these, and pay one command for them all. `watch.rs` has the same list.
  local controls = call('EXISTS', key('reverk:paused', queue), key('reverk:limit', queue),
    key('reverk:rate', queue), key('reverk:crashes', queue), dispatch.mark_key(queue))
  if controls > 0 then return require('queue/controlled').take(asked, length, reply) end
  reply.is_plain = true
  local waiting = call('LLEN', source)
  if waiting == 0 then return 'empty' end
  local wanted = math.min(asked.take, left.jobs, waiting)
  if wanted == 0 or left.bytes <= 0 then return 'more' end
  take_jobs(queue, reply, function(list) return move_jobs(queue, list, wanted) end)
  return #reply.jobs == waiting and 'empty' or 'more'
end

local function serve(asked)
  local length, recorded = asked.length, asked.recorded
  length = length - acknowledge(asked)

  local reply, ok, status, detail = { jobs = {}, crashes = {} }, true, 'unasked', nil
  if asked.slots then ok, detail = pcall(dispatch.record_slots, asked.queue, node, asked.slots) end
  if not ok then status = detail elseif asked.take then ok, status, detail = pcall(take, asked, length, reply) end
  if not ok then status, detail = 'error', status end
  length = length + #reply.jobs
  if length ~= recorded then record_held(asked.queue, node, length) end
  local is_plain = reply.is_plain and 1 or 0
  return { 1, status, detail or '', is_plain, reply.jobs, reply.crashes, asked.sum or false, reply.of_feature }
end

local function check(asked)
  asked.recorded = tonumber(call('HGET', key('reverk:held', asked.queue), node)) or 0
  if not asked.is_watched then asked.sum = asked.waits or sum_of_waits(asked.queue) end
  asked.length = trusted_length(asked)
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
record_step()
for i = 1, #request.queues do
  if not replies[i] then attempt(serve, i) end
end
return { report.complaint, replies }
