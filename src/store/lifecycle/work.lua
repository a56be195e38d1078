-- Effects that may be too large for one script. A piece of work is a feature's name and an id. The
-- script that adds it does what its budget allows before it replies, and leaves the rest in
-- `reverk:todo`, scored by when it is due, for any node to carry on.
--
-- The feature's `work(id)` reads from Redis what is left to do, so that repeating it is harmless. It
-- returns nothing when it is done, 0 if the budget has run out, or the time at which to run it again.
-- The work named `review` is the lifecycle's own: see `review.lua`.

local hooks = require('lifecycle/hooks')
local records = require('lifecycle/records')

local work = { KEY = key('reverk:todo') }
local CHUNK, RETRY_SECONDS = 100, 2
local jobs_left, bytes_left = 600, 1024 * 1024
local waiting, first, is_waiting, reviews = {}, 1, {}, {}

function work.has_bytes() return bytes_left > 0 end
function work.has_room() return jobs_left > 0 and bytes_left > 0 end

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
  if name == 'review' then reviews[#reviews + 1] = id return end
  local item = name .. ':' .. id
  if is_waiting[item] then return end
  waiting[#waiting + 1], is_waiting[item] = { name = name, id = id, item = item }, true
end

-- The records of as many of these ids as the budget allows, and how many ids that was.
local function take(ids)
  records.load(ids)
  local found = {}
  for i = 1, #ids do
    local job = records.get(ids[i])
    found[#found + 1] = job
    if not work.spend(1, job and job.size) then return found, i end
  end
  return found, #ids
end

-- Gives `visit` the records of the ids in a sorted set, in order and a chunk at a time. The owner's
-- note `cursor` says how far that has got: set it to 0 to begin. Returns whether the walk is over.
function work.walk(owner, cursor, set, visit)
  while owner.notes[cursor] do
    if not work.has_room() then return false end
    local rows = call('ZRANGEBYSCORE', set, '(' .. owner.notes[cursor], '+inf', 'WITHSCORES', 'LIMIT', 0, CHUNK)
    local ids = {}
    for i = 1, #rows / 2 do ids[i] = rows[2 * i - 1] end
    local found, count = take(ids)
    visit(found)
    records.note(owner, cursor, (count == CHUNK or count < #ids) and rows[2 * count] or nil)
  end
  return true
end

-- Most jobs that are reviewed together have just been given their turns. Returns the other ids.
local function release_runs(ids)
  if #ids < 2 or #ids > jobs_left then return ids end
  local list, others = require('lifecycle/runs').of_released_jobs(ids)
  for _, job in ipairs(list) do work.spend(require('lifecycle/jobs').count(job), job.size) end
  require('lifecycle/release').advance(list, {})
  return others
end

local function review(ids)
  local found, count = {}, 0
  if work.has_room() then ids = release_runs(ids) end
  if work.has_room() then found, count = take(ids) end
  for i = count + 1, #ids do work.at('review', ids[i], 0) end
  require('lifecycle/review').review(found)
end

local function run_reviews()
  local ids = reviews
  reviews = {}
  local _, failed, problem = hooks.sift(ids, review)
  for _, id in ipairs(failed) do work.retry('review', id, problem) end
end

local function run(piece)
  if not work.has_room() then return work.at(piece.name, piece.id, 0) end
  work.spend(3)
  -- Work that a later release added waits for a node that knows it.
  local feature = hooks.of(require('features/list').WORKERS[piece.name])
  local ok, due = false, 'unknown work: ' .. piece.item
  if feature then ok, due = pcall(feature.work, piece.id) end
  if not ok then work.retry(piece.name, piece.id, due) elseif due then work.at(piece.name, piece.id, due) end
end

local function run_all()
  while reviews[1] or waiting[first] do
    if reviews[1] then
      run_reviews()
    else
      first, is_waiting[waiting[first].item] = first + 1, nil
      run(waiting[first - 1])
    end
  end
end

-- A record may be the only copy of a job, so the records are written whatever else fails.
function work.finish()
  local ok, problem = pcall(run_all)
  records.flush()
  if not ok then error(problem, 0) end
end

before_reply = work.finish
return work
