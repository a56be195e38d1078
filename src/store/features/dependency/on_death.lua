-- A job carries, in `on_death`, another to enqueue in the step in which it fails for good.

local admit = require('lifecycle/admit')
local parse = require('lifecycle/parse')
local place = require('lifecycle/place')

local on_death = { needs_no_id = true }

local function successors(list)
  local found = {}
  for _, job in ipairs(list) do
    if job.outcome == 'dead' or job.outcome == 'discarded' then
      local successor = parse.job(job.on_death, job.on_death_queue)
      -- Nothing may refuse it now.
      successor.batch, successor.callback_of, successor.unique = false, false, false
      found[#found + 1] = successor
    end
  end
  return found
end

function on_death.check(list) place.check(successors(list)) end

function on_death.finish(list) admit.apply(admit.plan(successors(list))) end

return on_death
