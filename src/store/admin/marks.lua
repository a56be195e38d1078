-- Finds a job again. Its mark has a digest of its bytes, the jobs that were ahead of it and behind
-- it, and in a set its score.
--
-- Nodes take from the front and producers add at the back, so each count gives an offset that the
-- job cannot now be past. Looking from the lower of the two towards the front never misses it.

local digest_of = require('admin/digest').digest_of
local from_place = require('admin/places').from_place
local place = require('admin/places').place
local place_size = require('admin/places').place_size
local gather = require('shared/lists').gather

-- Jobs are sometimes handed back at the front, or deleted behind the one that we want.
local SLACK = 200

-- A reader for `gather` that goes from an offset towards the front.
local function towards_front(offset)
  return function(skip, count)
    local run = from_place(offset - skip - count + 1)(0, count)
    for i = 1, #run / 2 do run[i], run[#run + 1 - i] = run[#run + 1 - i], run[i] end
    return run
  end
end

-- The first and last offsets at which the job could be: in a set, those with its score.
local function bounds(mark)
  if not (request.set and mark.score) then return 0, place_size() - 1 end
  local before = request.newest_first and { '(' .. mark.score, '+inf' } or { '-inf', '(' .. mark.score }
  local first = call('ZCOUNT', place, before[1], before[2])
  return first, first + call('ZCOUNT', place, mark.score, mark.score) - 1
end

-- Offers the jobs around a mark to `accepts(job, offset)`, likeliest first, until it says true.
-- Returns 'found' and that offset; or 'further' and the offset at which to go on; or 'gone'.
local function look_around(mark, accepts)
  local first, last = bounds(mark)
  if last < first then return 'gone' end
  local by_back = place_size() - 1 - mark.behind
  local function within(offset) return math.max(first, math.min(last, offset)) end
  local likely, other = within(math.min(mark.ahead, by_back)), within(math.max(mark.ahead, by_back))

  local found
  -- Returns the offset below the last that it read.
  local function sweep(from, down_to)
    if found or from < down_to then return from end
    local jobs = gather(towards_front(from), from - down_to + 1, request.bytes)
    for i, job in ipairs(jobs) do
      if accepts(job, from + 1 - i) then found = from + 1 - i; break end
    end
    return from - #jobs
  end
  sweep(likely, likely)
  local below = sweep(likely - 1, math.max(first, likely - request.jobs))
  local above = within(likely + SLACK)
  sweep(above, likely + 1)
  sweep(other, math.max(above + 1, other - request.jobs))
  if found then return 'found', found end
  if below < first then return 'gone' end
  return 'further', below
end

-- A mark with a digest of zeros is of no job, and gives only a position.
local function locate(mark)
  if not string.find(mark.digest, '[^0]') then return 'gone' end
  return look_around(mark, function(job) return digest_of(job) == mark.digest end)
end

return { locate = locate, look_around = look_around, bounds = bounds, towards_front = towards_front }
