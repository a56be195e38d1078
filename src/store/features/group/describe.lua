-- Reads how groups stand, from the first on, until their next jobs have used up the bytes.
--
-- Request: queue, names, bytes.
-- Reply: for each group read: size, blocked, busy, limit?, rate?, weight, has_own_limit,
--   has_own_rate, obstacle? (its own, or else its queue's), wait_ms?, held_ms?, enqueued_at? (of its next job).

local enqueued_at_of = require('features/group/backlog').enqueued_at_of
local groups_of = require('features/group/groups').groups_of
local obstacle_of = require('features/group/limits').obstacle_of
local read_groups = require('features/group/limits').read_groups

local groups, holders = groups_of(request.queue), {}
for _, node in ipairs(call('SMEMBERS', groups.holders)) do
  if call('EXISTS', in_progress_key(groups.queue, node)) == 1 then holders[#holders + 1] = node end
end

local function obstacle_of_queue(queue, time)
  if call('EXISTS', key('reverk:paused', queue)) == 1 then return 'queue paused' end
  local slots = tonumber(call('GET', key('reverk:limit', queue)))
  local held = slots and call('HGETALL', key('reverk:held', queue)) or {}
  for i = 2, #held, 2 do slots = slots - held[i] end
  if slots and slots <= 0 then return 'queue full' end
  local most, period = string.match(call('GET', key('reverk:rate', queue)) or '', '^(%d+)/(%d+)$')
  local start = most and tonumber(call('LINDEX', key('reverk:rate-log', queue), most - 1))
  if start and (start + period) * 1000 > time then return 'queue rate', (start + period) * 1000 end
end

local time, rows, bytes = groups.tick(), {}, 0
local of_queue, queue_ends = obstacle_of_queue(groups.queue, time)
for i, group in ipairs(read_groups(groups, request.names, holders)) do
  local obstacle, ends = obstacle_of(groups, group, time)
  if not obstacle then obstacle, ends = of_queue, queue_ends end
  local terms = group.terms
  local own, job = terms.own or {}, call('LINDEX', group.list, -1) or ''
  rows[i] = named({
    size = group.length, busy = group.busy, limit = terms.limit, rate = terms.rate, weight = terms.weight,
    blocked = call('ZCARD', require('lifecycle/blocked_index').key(groups.queue, group.name)),
    has_own_limit = own.limit and 1 or 0, has_own_rate = own.rate and 1 or 0,
    obstacle = obstacle, wait_ms = ends and math.ceil((ends - time) / 1000),
    held_ms = (group.held_until or 0) > time and math.ceil((group.held_until - time) / 1000),
    enqueued_at = enqueued_at_of(job),
  })
  bytes = bytes + #job
  if bytes >= request.bytes then break end
end
return rows
