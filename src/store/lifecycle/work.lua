-- Effects that may be too large for one script. A piece of work is a feature's name and an id. The
-- script that adds it does what its budget allows before it replies, and leaves the rest in
-- `reverk:todo`, scored by when it is due, for any node to carry on.
--
-- The feature's `work(id)` reads from Redis what is left to do, so that repeating it is harmless. It
-- returns nothing when it is done, 0 if the budget has run out, or the time at which to run it again.
-- The work named `review` is the lifecycle's own: see `review.lua`.

local records = require('lifecycle/records')

-- For `do_work.lua`: the ids to review, the other pieces in order, and by item whether one has yet to run.
local work = { KEY = key('reverk:todo'), reviews = {}, pieces = {}, is_waiting = {} }
local RETRY_SECONDS = 2
local jobs_left, bytes_left = 600, 1024 * 1024

function work.has_bytes() return bytes_left > 0 end
function work.has_room() return jobs_left > 0 and bytes_left > 0 end
function work.has_room_for(count) return count <= jobs_left end

-- Counts work, in jobs moved and in bytes. Returns whether there is room for more.
function work.spend(count, bytes)
  jobs_left, bytes_left = jobs_left - count, bytes_left - (bytes or 0)
  return jobs_left > 0 and bytes_left > 0
end

local is_checked
function work.check() is_checked = is_checked or call('ZCARD', work.KEY) end

function work.at(name, id, due)
  call('ZADD', work.KEY, string.format('%.3f', due), name .. ':' .. id)
  work.has_left = work.has_left or due == 0
end

function work.cancel(name, id) call('ZREM', work.KEY, name .. ':' .. id) end

function work.retry(name, id, problem)
  work.complaint = problem
  work.at(name, id, now() + RETRY_SECONDS)
end

function work.add(name, id)
  if name == 'review' then work.reviews[#work.reviews + 1] = id return end
  local item = name .. ':' .. id
  if work.is_waiting[item] then return end
  work.pieces[#work.pieces + 1], work.is_waiting[item] = { name = name, id = id, item = item }, true
end

-- A record may be the only copy of a job, so the records are written whatever else fails.
function work.finish()
  local ok, problem = true, nil
  if work.reviews[1] or work.pieces[1] then ok, problem = pcall(require('lifecycle/do_work').run_all) end
  records.flush()
  if not ok then error(problem, 0) end
end

before_reply = work.finish
return work
