-- Reads a bounded stretch of a queue or a set.
--
-- Request: the place; jobs and bytes (the most to look at); limit (the most to return); sieve?;
--   start (offset, last, back (from the last), or at, after or before the mark); last? (a mark past which not to read).
-- Reply: size, and for each mark its status and offset. Unless one of them lies further on: now;
--   is_backward; edges (the first and last jobs looked at); following (the job after those); jobs;
--   bytes. In a queue with groups: total, and next, previous and last, each { serial, size }, in
--   which the plain list has the serial 0.

local digest_of = require('admin/digest').digest_of
local bounds = require('admin/marks').bounds
local locate = require('admin/marks').locate
local towards_front = require('admin/marks').towards_front
local from_place = require('admin/places').from_place
local place_size = require('admin/places').place_size
local score_of = require('admin/places').score_of
local may_be_wanted = require('admin/sieve').may_be_wanted
local sieve = require('admin/sieve').sieve
local grouped_size = require('features/group/backlog').grouped_size
local groups_of = require('features/group/groups').groups_of
local gather = require('shared/lists').gather

local size = place_size()
local reply = { size = size }

local grouped = request.queue and grouped_size(request.queue) or 0
if grouped > 0 or request.group then
  local groups, ungrouped, serial = groups_of(request.queue), call('LLEN', key('queue', request.queue)), request.group or 0
  local function part(found) return found[1] and { tonumber(found[2]), call('LLEN', groups.lists .. found[1]) } end
  local earlier = call('ZCOUNT', groups.index, '-inf', '(' .. serial)
  reply.total = ungrouped + grouped
  reply.next = part(call('ZRANGEBYSCORE', groups.index, '(' .. serial, '+inf', 'WITHSCORES', 'LIMIT', 0, 1))
  reply.last = part(call('ZRANGE', groups.index, -1, -1, 'WITHSCORES'))
  if earlier > 0 then
    reply.previous = part(call('ZRANGE', groups.index, earlier - 1, earlier - 1, 'WITHSCORES'))
  elseif request.group and ungrouped > 0 then
    reply.previous = { 0, ungrouped }
  end
end

if request.mark then reply.mark_status, reply.mark_offset = locate(request.mark) end

local last = size - 1
if request.last and request.set then
  last = select(2, bounds(request.last))
elseif request.last then
  reply.last_status, reply.last_offset = locate(request.last)
  last = reply.last_offset or -1
end
if reply.mark_status == 'further' or reply.last_status == 'further' then return named(reply) end

local start, step = request.offset or math.max(0, size - 1), 1
if request.start == 'back' then step = -1 end
if reply.mark_status == 'found' then
  step = request.start == 'before' and -1 or 1
  start = reply.mark_offset + (request.start == 'at' and 0 or step)
elseif request.mark then
  -- Without its job, go back far enough to miss nothing.
  local first, last_tied = bounds(request.mark)
  if request.set and request.start == 'before' then start, step = last_tied, -1 else start = first end
end

local most = math.min(sieve and request.jobs or request.limit, step == 1 and last - start + 1 or start + 1)
local examined, bytes = gather(step == 1 and from_place(start) or towards_front(start), most, request.bytes)

local function describe(offset, text, job) return { offset, text, score_of(job) } end
local function mark_of(offset, job) return describe(offset, digest_of(job), job) end

local seen, jobs = 0, {}
while seen < #examined and #jobs < request.limit do
  local job = examined[seen + 1]
  if may_be_wanted(job) then jobs[#jobs + 1] = describe(start + seen * step, job, job) end
  seen = seen + 1
end

local next = start + seen * step
if seen > 0 then
  reply.edges = { mark_of(start, examined[1]), mark_of(next - step, examined[seen]) }
  if step == 1 and next <= last then reply.following = { mark_of(next, from_place(next)(0, 1)[1]) } end
end
reply.start, reply.is_backward, reply.jobs = math.max(0, start), step == -1, jobs
reply.now, reply.bytes = string.format('%.6f', now()), bytes
return named(reply)
