-- What `duplicate.lua` leaves in a duplicate's place.

local finish = require('lifecycle/finish')
local records = require('lifecycle/records')
local work = require('lifecycle/work')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED
local is_cancelled = require('lifecycle/cancelled').is_cancelled

local stand_in = {}

function stand_in.refuse(list, step)
  for _, job in ipairs(list) do
    local holder = not step[job.stands_for] and records.get(job.stands_for)
    local is_gone = holder and IS_ENDED[holder.state] and not holder.notes.cancel
    if not step[job.stands_for] and not is_gone and is_cancelled(job.stands_for) then
      return 'job ' .. job.stands_for .. ' has been cancelled, and keeps its id until a node has stopped or dropped it'
    end
  end
end

-- Each copies the result, which may be large, so those that one script has no room for come later.
function stand_in.take_turn(list, hold)
  for _, job in ipairs(list) do
    local holder = records.get(job.stands_for)
    if holder and holder.has_body_key then
      if work.has_bytes() then
        work.spend(0, 2 * holder.size)
      else
        hold(job)
        work.at('review', job.id, 0)
      end
    end
  end
end

function stand_in.start(list)
  for _, job in ipairs(list) do
    local holder = records.get(job.stands_for)
    job.outcome, job.error, job.may_return, job.result = 'succeeded', nil, nil, holder and records.body(holder)
  end
  finish.finish(list)
end

return stand_in
