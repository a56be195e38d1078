-- A job or a batch that others come after. It tells them whenever it ends, returns or is forgotten.

local links = require('features/dependency/links')
local records = require('lifecycle/records')
local review = require('lifecycle/review').review
local walk = require('lifecycle/do_work').walk
local work = require('lifecycle/work')

local dependency = {}

function dependency.finish(list)
  for _, job in ipairs(list) do
    records.note(job, 'told', 0)
    work.add('dependency', job.id)
  end
end
dependency.revive, dependency.forget = dependency.finish, dependency.finish

function dependency.spares() return true end

function dependency.work(id)
  local earlier = records.get(id)
  local is_over = not earlier or walk(earlier, 'told', links.dependants_key(id), function(dependants)
    for _, job in ipairs(dependants) do
      local standing = links.standing(job, earlier)
      -- An end stays an end for `even_if_failed`, though the job be retried.
      if standing == links.MET or not job.even_if_failed then
        call('ZADD', links.awaits_key(job.id), 'XX', standing, id)
      end
    end
    work.spend(#dependants)
    review(dependants)
  end)
  return not is_over and 0 or nil
end

return dependency
