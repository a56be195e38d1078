-- How the lifecycle reaches the features. A hook is given a list of the jobs that have its feature,
-- and no hook depends on another's having run. Those marked * are asked about one job.
--
-- Before any write:
--   holder*(job)           The id of a job that is already there in a new one's stead
--   replaces*(job, record) Whether a new job may take the id of this one, which has ended
--   stand_in*(job, holder) A job to store in a duplicate's place
--   refuse(jobs, step)     The reason for which new jobs cannot be stored
--   check(jobs)            Raises whatever error the other hooks could meet, since nothing is rolled back
--   check_push(jobs)       The same for `push`
--   set_apart(runs, apart) Calls apart(run, number) for each job that would not fare as its run does
-- As jobs come:
--   duplicate(jobs)        They are not stored, because of their `holder`
--   admit(jobs)            They are new
--   revive(jobs)           They had ended, and are back
--   promote(jobs)          They leave `schedule` or `retry`, or their nodes in order to wait
-- Conditions:
--   hold(jobs, hold)       Calls hold(job, verdict, reason) for each unmet one: see `release.lua`
--   take_turn(jobs, hold)  The same, for jobs that nothing else holds. It may put them in line
--   waits_for*, waits_to_end*, holds_up*, clash*  See `cycles.lua`
--   behind*(job)           The id of the job whose turn it is
-- As jobs move:
--   push(jobs, is_front)   Puts them where they wait for a node, in place of their queue
--   list*(job)             The key of that list
--   withdraw*(job)         Takes it out of there, and returns its bytes
--   start(jobs)            They have no bytes for a node to run, and nothing holds them any more
--   moved(jobs)            They are in another state, and have not ended
--   write(jobs)            Their records are about to be written
--   copy*(job)             The job's bytes, if the feature keeps them
-- As a job is repaired or replaced:
--   unload(jobs)           They are about to lose their `bytes`
--   reload(jobs)           They have new ones
-- As jobs end:
--   cancel(jobs)           They have been asked to stop
--   overrule(jobs)         May change the `outcome` that a node has given them to cancelled
--   finish(jobs)           They have ended. Those that are dead or kept have the note `may_return`
--   forget(jobs)           They had ended, and now never will return
--   disown(jobs)           They are dead, and are about to run under new ids
--   spares*(job)           Whether this dead job must not be trimmed
--   work(id)               See `work.lua`
--
-- A feature that `needs_no_id` is also given jobs without an id. One that `takes_runs` may be given a job
-- that stands for several: see `runs.lua`.

local features = require('features/list')
local jobs = require('lifecycle/jobs')

local hooks, in_use, each_feature = {}, jobs.in_use, features.each

local function has(job, field, feature) return (job[field] or job.notes[field]) and (job.id or feature.needs_no_id) end

-- The jobs that have a feature, and the others.
local function having(list, field, feature)
  local count = list[feature] or 0
  -- Notes come and go, but terms stay, so a list remembers how many of its first jobs have this one.
  for i = count + 1, #list do
    if not (list[i][field] and (feature.needs_no_id or list[i].id)) then break end
    count = i
  end
  list[feature] = count
  if count == #list then return list, {} end
  for i = 1, #list do
    if list[i][field] or list[i].notes[field] then
      return jobs.split(list, function(job) return has(job, field, feature) end)
    end
  end
  return {}, list
end

-- Stops at the first hook that returns something, and returns that.
function hooks.call(name, list, argument)
  return list[1] and each_feature(in_use, function(field, feature)
    local chosen = feature[name] and having(list, field, feature)
    return chosen and chosen[1] and feature[name](chosen, argument)
  end) or nil
end

function hooks.ask(name, job, first, second)
  return each_feature(in_use, function(field, feature)
    return feature[name] and has(job, field, feature) and feature[name](job, first, second)
  end) or nil
end

-- Gives each job to the first feature that has the hook, and returns the jobs that none has taken.
function hooks.hand_over(name, list, argument)
  each_feature(in_use, function(field, feature)
    if not (feature[name] and list[1]) then return end
    local taken, left = having(list, field, feature)
    if taken[1] then feature[name](taken, argument) end
    list = left
  end)
  return list
end

-- The hooks of the feature that goes by this field, if there is one.
function hooks.of(field)
  return field and each_feature({ [field] = true }, function(_, feature) return feature end)
end

-- Sorts jobs into those that pass `check` and those that do not, so that one broken key holds up
-- only the jobs that need it. Returns both lists, and an error if there was one.
function hooks.sift(list, check)
  local ok, problem = pcall(check, list)
  if ok then return list, {} end
  local passed, failed = {}, {}
  for _, job in ipairs(list) do table.insert(pcall(check, { job }) and passed or failed, job) end
  return passed, failed, problem
end

return hooks
