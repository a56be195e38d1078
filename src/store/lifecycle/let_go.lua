-- What becomes of jobs that a node lets go of. Each has an `outcome`, which is its next state.

local finish = require('lifecycle/finish')
local hooks = require('lifecycle/hooks')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local let_go = {}

function let_go.check(list)
  records.attach(list)
  local returning = {}
  for _, job in ipairs(list) do
    local outcome = job.outcome
    if outcome == 'dead' or place.SETS[outcome] then
      place.check_set(place.SETS[outcome] or 'dead')
    elseif not IS_ENDED[outcome] then
      returning[#returning + 1] = job
    end
  end
  place.check_queues(returning)
  place.check_features(list)
end

-- Each job `is_moved` once its destination has been written.
function let_go.apply(list)
  list = finish.apply_cancels(list)
  hooks.call('overrule', list)
  local ended, put_off, returning, time = {}, {}, {}, nil
  for _, job in ipairs(list) do
    if job.progress then records.note(job, 'progress', job.progress) end
    if IS_ENDED[job.outcome] then
      ended[#ended + 1] = job
    else
      put_off[#put_off + 1] = job
      if job.error then records.note(job, 'error', job.error) end
      records.note(job, 'may_return', nil)
      if place.SETS[job.outcome] then
        time = time or now()
        job.due = time + job.wait_ms / 1000
        place.in_set(job, job.outcome)
        job.is_moved = true
      else
        returning[#returning + 1] = job
      end
    end
  end
  place.in_queues(returning, true)
  for _, job in ipairs(returning) do job.is_moved = true end
  hooks.call('moved', put_off)
  finish.finish(ended)
end

return let_go
