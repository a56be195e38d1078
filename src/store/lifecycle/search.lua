-- Finds a job in a list by its id, since its record has no copy of a job that is in a list.

local parse = require('lifecycle/parse')
local from_right = require('shared/lists').from_right
local gather = require('shared/lists').gather

local search = {}
local LONGEST = 1000
local lists, jobs_left, bytes_left = {}, 5000, 2 * 1024 * 1024

local function read(list)
  if not lists[list] then
    local length = call('LLEN', list)
    local found, bytes = gather(from_right(list, 0), length <= math.min(LONGEST, jobs_left) and length or 0, bytes_left)
    jobs_left, bytes_left = jobs_left - #found, bytes_left - bytes
    found.is_whole, lists[list] = #found == length, found
  end
  return lists[list]
end

-- A part of the id that stands unescaped in any JSON.
local function clue_to(id)
  local longest = ''
  for part in string.gmatch(id, '[%w%-_:.@ ]+') do longest = #part > #longest and part or longest end
  return longest
end

local function has_id(bytes, id, clue) return string.find(bytes, clue, 1, true) and parse.job(bytes).id == id end

-- Returns the job's bytes and its number from the front; or false if it is not there; or nil if the
-- list is too long to tell.
function search.find(list, id)
  local found, clue = read(list), clue_to(id)
  for i = 1, #found do
    local bytes = found[i]
    if bytes and has_id(bytes, id, clue) then return bytes, i end
  end
  if found.is_whole then return false end
end

-- Searches a stretch of a list of any length, from `offset` jobs before its back, since fetches do not
-- move that end. Returns the job's bytes; or nothing, and the offset to go on from if there is more.
function search.from_back(list, id, offset)
  local clue, count, size = clue_to(id), 0, 0
  repeat
    -- Far into a long list each command has a way to walk, so short jobs are read in runs.
    local length = count > 0 and size < 4096 * count and 16 or 1
    local run = call('LRANGE', list, whole(offset + count), whole(offset + count + length - 1))
    for _, bytes in ipairs(run) do
      if has_id(bytes, id, clue) then return bytes end
      count, size = count + 1, size + #bytes
    end
    if #run < length then return nil end
  until count >= LONGEST or size >= 512 * 1024
  return nil, offset + count
end

local expected = {}
-- Tells `take` the bytes of a job that `from_back` has found.
function search.expect(id, bytes) expected[id] = bytes end

-- Takes the job out of the list, and returns its bytes.
function search.take(list, id)
  if expected[id] then return call('LREM', list, 1, expected[id]) == 1 and expected[id] or nil end
  local bytes, number = search.find(list, id)
  if not bytes then return nil end
  lists[list][number] = false
  return call('LREM', list, -1, bytes) == 1 and bytes or nil
end

-- Whether the node that last started this job still has it. A reaper moves a job without a look at
-- it, but ends the node's epoch or its registration.
function search.is_running(job)
  return job.state == 'running' and job.notes.epoch ~= nil
    and call('HGET', key('reverk:session', job.node), 'epoch') == job.notes.epoch
    and call('SISMEMBER', key('verk_nodes'), job.node) == 1
end

-- Whether any node may hold this job.
function search.may_be_held(job)
  for _, node in ipairs(call('SMEMBERS', key('verk_nodes'))) do
    if search.find(in_progress_key(job.queue, node), job.id) ~= false then return true end
  end
  return false
end

return search
