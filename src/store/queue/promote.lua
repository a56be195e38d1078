-- Moves due jobs from a set to their queues, and unreadable ones to `dead`. A job that another
-- node has already moved is skipped.
--
-- Request: set, dead (its limits), whole_seconds, and jobs, each with member (its bytes in the set) and
--   bytes (as it leaves). One without a queue is for `dead`.
-- Reply: moved, complaint, notice?.

local finish = require('lifecycle/finish')
local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local requeue = require('lifecycle/requeue')

local list = jobs.from_table(request.jobs)
allow_over_maxmemory()
local set = request.set

local function check(some)
  for _, job in ipairs(some) do
    if not job.queue then
      call('ZCARD', key('dead'))
      require_command('ZADD', 0, '')
    end
  end
  requeue.check(some, set)
end

local passed, failed, complaint = hooks.sift(list, check)
-- Put off, so that they do not block the jobs behind them.
for _, job in ipairs(failed) do call('ZADD', key(set), 'XX', whole(now() + 5), job.member) end

local readable, buried = {}, 0
for _, job in ipairs(passed) do
  if job.queue then
    readable[#readable + 1] = job
  elseif call('ZREM', key(set), job.member) == 1 then
    finish.bury(job.bytes, request.whole_seconds)
    buried = buried + 1
  end
end

local moved, has_suspects = requeue.apply(readable, set), {}
for _, job in ipairs(moved) do
  local queue = job.queue
  if has_suspects[queue] == nil then has_suspects[queue] = call('EXISTS', key('reverk:crashes', queue)) == 1 end
  if has_suspects[queue] then pcall(require('poison/crashes').refile_crashes, queue, job.member, job.bytes) end
end
local notice = buried > 0 and require('lifecycle/dead').trim(request.dead) or nil
return named({ moved = #moved + buried, complaint = complaint, notice = notice })
