-- Puts jobs that nothing holds where they wait to run: in `schedule` or `retry`, or in their queues.

local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')
local work = require('lifecycle/work')

local place = { SETS = { scheduled = 'schedule', retry = 'retry' } }

local function is_due(job) return not job.due or job.due <= now() end

local is_checked = {}
function place.check_set(name) is_checked[name] = is_checked[name] or call('ZCARD', key(name)) end

-- Raises whatever error a move of these jobs to their queues could meet.
local is_queue_checked = {}
function place.check_queues(list)
  for _, queue in ipairs(select(2, jobs.sort_by(list, 'queue'))) do
    is_queue_checked[queue] = is_queue_checked[queue] or call('LLEN', key('queue', queue))
  end
  hooks.call('check_push', list)
end

-- The same for whatever the features would do about them.
function place.check_features(list)
  for _, job in ipairs(list) do
    if job.id then work.check() break end
  end
  hooks.call('check', list)
end

-- The same for all that may become of jobs which are about to be judged.
function place.check(list)
  local ready, early = jobs.split(list, is_due)
  if early[1] then place.check_set('schedule') end
  place.check_queues(ready)
  place.check_features(list)
end

-- For a script that takes jobs out of their place first: fails if the Redis user may not write
-- what their features would.
function place.require_writes(list)
  for _, job in ipairs(list) do
    if job.id or job.group then
      for _, write in ipairs({ { 'LPUSH', '' }, { 'RPUSH', '' }, { 'SET', '' }, { 'SADD', '' }, { 'ZADD', 0, '' },
        { 'HSET', '', '' }, { 'HINCRBY', '', 1 } }) do
        require_command(unpack(write))
      end
      return
    end
  end
end

-- `state` is scheduled or retry.
function place.in_set(job, state)
  job.stored = require('shared/sets').add_due(key(place.SETS[state]), job.due, job.whole_seconds, job.bytes)
  records.set(job, state, job.stored)
end

local is_listed = {}

-- The jobs go to the back of their queues, or to the front; either way the first is taken first.
function place.in_queues(list, is_front)
  if not list[1] then return end
  local by_queue, queues = jobs.sort_by(hooks.hand_over('push', list, is_front), 'queue')
  for _, queue in ipairs(queues) do
    local bytes = jobs.each(by_queue[queue], 'bytes')
    for i = 1, is_front and #bytes / 2 or 0 do bytes[i], bytes[#bytes + 1 - i] = bytes[#bytes + 1 - i], bytes[i] end
    call(is_front and 'RPUSH' or 'LPUSH', key('queue', queue), unpack(bytes))
    require('shared/large').mark_if_any(queue, bytes)
  end
  for _, queue in ipairs(select(2, jobs.sort_by(list, 'queue'))) do
    is_listed[queue] = is_listed[queue] or redis.pcall('SADD', key('queues'), queue)
  end
  for i = 1, #list do records.set(list[i], 'enqueued') end
end

local function is_ready(job) return job.bytes and not job.due end

function place.all(list)
  local ready, others = jobs.split(list, is_ready)
  local idle = {}
  for _, job in ipairs(others) do
    records.note(job, 'due', nil)
    if not job.bytes then
      idle[#idle + 1] = job
      records.set(job, 'running')
    elseif is_due(job) then
      ready[#ready + 1] = job
    else
      place.in_set(job, 'scheduled')
    end
  end
  place.in_queues(ready)
  hooks.call('moved', list)
  hooks.call('start', idle)
end

return place
