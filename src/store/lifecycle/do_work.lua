-- Does the work that a script has added, within its budget: see `work.lua`.

local hooks = require('lifecycle/hooks')
local records = require('lifecycle/records')
local work = require('lifecycle/work')

local CHUNK = 100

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
local function walk(owner, cursor, set, visit)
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
  if #ids < 2 or not work.has_room_for(#ids) then return ids end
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
  local ids = work.reviews
  work.reviews = {}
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

local first = 1
local function run_all()
  while work.reviews[1] or work.pieces[first] do
    if work.reviews[1] then
      run_reviews()
    else
      local piece = work.pieces[first]
      first, work.is_waiting[piece.item] = first + 1, nil
      run(piece)
    end
  end
end

return { run_all = run_all, walk = walk }
