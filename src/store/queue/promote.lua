-- Moves due jobs from a set to their queues, and unreadable ones to `dead`. A job that another
-- node has already moved is skipped.
--
-- Request: set, dead (its limits), whole_seconds, queues (one per job; '' for dead), and featured:
--   by a job's number, its id and extras, if it has any.
-- ARGV after the request: for each job, its bytes in the set, then its bytes as it leaves.
-- Reply: moved, complaint, notice?.

local bury = require('ending/dead').bury
local trim_dead = require('ending/dead').trim_dead
local refile_crashes = require('poison/crashes').refile_crashes
local check_placing = require('shared/placing').check_placing
local place_job = require('shared/placing').place_job

allow_over_maxmemory()
local set, time, moved, complaint = key(request.set), now(), 0, ''
local arrivals, problems, has_suspects = {}, {}, {}

local function check(queue)
  if queue == '' then return call('ZCARD', key('dead')), require_command('ZADD', 0, '') end
  require_command('LPUSH', '')
  call('LLEN', key('queue', queue))
  redis.pcall('SADD', key('queues'), queue)
  has_suspects[queue] = call('EXISTS', key('reverk:crashes', queue)) == 1
end

-- Plain jobs go in together.
local function push_arrivals(queue)
  if #arrivals[queue] == 0 then return end
  call('LPUSH', key('queue', queue), unpack(arrivals[queue]))
  arrivals[queue] = {}
end

for i, queue in ipairs(request.queues) do
  if not arrivals[queue] then
    local ok, problem = pcall(check, queue)
    arrivals[queue], problems[queue] = {}, not ok and problem
  end
  local member, job, problem = ARGV[2 * i], request.featured[tostring(i)], problems[queue]
  if job and not problem then
    require('ending/hooks')
    job.queue, job.bytes = queue, ARGV[2 * i + 1]
    local ok, why = pcall(check_placing, job)
    problem = not ok and why
  end
  if problem then
    -- Put off, so that it does not block the jobs behind it.
    call('ZADD', set, 'XX', whole(time + 5), member)
    complaint = problem
  elseif call('ZREM', set, member) == 1 then
    if job then
      push_arrivals(queue)
      place_job(job)
    else
      table.insert(arrivals[queue], ARGV[2 * i + 1])
    end
    moved = moved + 1
    if has_suspects[queue] then pcall(refile_crashes, queue, member, ARGV[2 * i + 1]) end
  end
end

local notice
for queue, jobs in pairs(arrivals) do
  if #jobs > 0 and queue == '' then
    for _, job in ipairs(jobs) do bury(time, request.whole_seconds, job) end
    notice = trim_dead(time, request.dead)
  else
    push_arrivals(queue)
  end
end
return named({ moved = moved, complaint = complaint, notice = notice })
