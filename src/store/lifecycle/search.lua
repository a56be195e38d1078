-- Finds a job in a short list by its id, since its record has no copy of a job that is in a list.

local jobs = require('lifecycle/jobs')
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

-- Returns the job's bytes and its number from the front; or false if it is not there; or nil if the
-- list is too long to tell.
function search.find(list, id)
  local found, clue = read(list), string.match(id, '[%w%-_]+') or ''
  for i = 1, #found do
    local bytes = found[i]
    if bytes and string.find(bytes, clue, 1, true) and jobs.from_bytes(bytes).id == id then return bytes, i end
  end
  if found.is_whole then return false end
end

-- Takes the job out of the list, and returns its bytes.
function search.take(list, id)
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
