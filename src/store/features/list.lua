-- Every feature's hooks, and the field or note that gives a job the feature. `lifecycle/hooks.lua`
-- describes the hooks. A feature's file runs only if some job of the script has the feature.
-- One that `takes_runs` can be given a job that stands for several: see `lifecycle/runs.lua`.

local NEEDS_NO_ID, TAKES_RUNS = true, true

local function feature(name, field, load, needs_no_id, takes_runs)
  return { name = name, field = field, load = load, needs_no_id = needs_no_id, takes_runs = takes_runs }
end

return {
  feature('status', 'waiters', function() return require('features/status/hooks') end),
  feature('batch', 'is_batch', function() return require('features/batch/batch') end),
  feature('member', 'batch', function() return require('features/batch/member') end, false, TAKES_RUNS),
  feature('former_member', 'former_id', function() return require('features/batch/former_member') end, NEEDS_NO_ID),
  feature('callback', 'callback_of', function() return require('features/batch/callback') end),
  feature('dependant', 'after', function() return require('features/dependency/dependant') end),
  feature('dependency', 'dependants', function() return require('features/dependency/dependency') end),
  feature('on_death', 'on_death', function() return require('features/dependency/on_death') end, NEEDS_NO_ID),
  feature('sequence', 'sequence', function() return require('features/sequence/hooks') end, false, TAKES_RUNS),
  feature('unique', 'unique', function() return require('features/unique/hooks') end),
  feature('duplicate', 'is_followed', function() return require('features/unique/duplicate') end),
  feature('stand_in', 'stands_for', function() return require('features/unique/stand_in') end),
  feature('step', 'steps', function() return require('features/step/hooks') end),
  feature('wait', 'awaiting', function() return require('features/step/wait') end),
  feature('child', 'parent', function() return require('features/step/child') end),
  feature('imported', 'is_imported', function() return require('features/step/imported') end),
  feature('group', 'group', function() return require('features/group/hooks') end, NEEDS_NO_ID, TAKES_RUNS),
  feature('history', 'tags', function() return require('features/history/hooks') end),
  feature('checkpoint', 'checkpoint', function() return require('features/checkpoint/hooks') end, NEEDS_NO_ID),
}
