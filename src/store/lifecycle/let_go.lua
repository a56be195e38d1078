-- What becomes of jobs that a node lets go of. Each has an `outcome`, which is its next state.

local finish = require('lifecycle/finish')
local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local place = require('lifecycle/place')
local records = require('lifecycle/records')

local let_go, IS_ENDED = {}, jobs.IS_ENDED

local function is_not_waiting(job) return job.outcome ~= 'blocked' end

-- What they wait for may have come as they ran, so every condition is asked at once.
local function block(list)
  local release = require('lifecycle/release')
  for _, job in ipairs(list) do records.note(job, 'may_return', nil) end
  hooks.call('promote', list)
  release.advance(list)
  for _, job in ipairs(list) do job.is_moved = true end
end

local function is_ending(job) return IS_ENDED[job.outcome] end

function let_go.check(list)
  records.attach(list)
  for _, job in ipairs(jobs.in_use.awaiting and list or {}) do
    -- Only a record can hold a blocked job. One whose id has passed to another looks again later.
    if job.awaiting and not job.id then job.outcome, job.wait_ms = 'scheduled', 1000 end
  end
  local by_outcome, outcomes = jobs.sort_by(list, 'outcome')
  for _, outcome in ipairs(outcomes) do
    if outcome == 'dead' or place.SETS[outcome] then
      place.check_set(place.SETS[outcome] or 'dead')
    elseif not IS_ENDED[outcome] then
      place.check_queues(by_outcome[outcome])
    end
  end
  place.check_features(list)
end

local function move(list)
  list = finish.apply_cancels(list)
  if jobs.common(list, 'outcome') ~= 'succeeded' then hooks.call('overrule', list) end
  for _, job in ipairs(jobs.in_use.progress and list or {}) do
    if job.progress then records.note(job, 'progress', job.progress) end
  end
  local ended, put_off = jobs.split(list, is_ending)
  local waiting
  put_off, waiting = jobs.split(put_off, is_not_waiting)
  if waiting[1] then block(waiting) end
  local returning = {}
  for _, job in ipairs(put_off) do
    if job.error then records.note(job, 'error', job.error) end
    records.note(job, 'may_return', nil)
    if place.SETS[job.outcome] then
      job.due = now() + job.wait_ms / 1000
      place.in_set(job, job.outcome)
      job.is_moved = true
    else
      returning[#returning + 1] = job
    end
  end
  place.in_queues(returning, true)
  for _, job in ipairs(returning) do job.is_moved = true end
  hooks.call('moved', put_off)
  finish.finish(ended)
end

-- Each job `is_moved` once its destination has been written.
function let_go.apply(list)
  -- Only a record that has been published as running has the note `epoch`.
  local has_attempts = jobs.in_use.track and (jobs.in_use.epoch or jobs.common(list, 'outcome') ~= 'succeeded')
  if has_attempts then require('lifecycle/attempts').add_interruptions(list) end
  move(list)
  if has_attempts then require('lifecycle/attempts').add_endings(list) end
end

return let_go
