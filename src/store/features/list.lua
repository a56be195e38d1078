-- Every feature's hooks, by the field or note that gives a job the feature. `lifecycle/hooks.lua`
-- describes the hooks.

local features = {}

-- Visits each feature whose field is `wanted`, until a visit returns something. Every script comes here,
-- so this builds no table, and runs no file of a feature that is not wanted.
function features.each(wanted, visit)
  return wanted.waiters and visit('waiters', require('features/status/hooks'))
    or wanted.is_batch and visit('is_batch', require('features/batch/batch'))
    or wanted.batch and visit('batch', require('features/batch/member'))
    or wanted.former_id and visit('former_id', require('features/batch/former_member'))
    or wanted.callback_of and visit('callback_of', require('features/batch/callback'))
    or wanted.after and visit('after', require('features/dependency/dependant'))
    or wanted.dependants and visit('dependants', require('features/dependency/dependency'))
    or wanted.on_death and visit('on_death', require('features/dependency/on_death'))
    or wanted.sequence and visit('sequence', require('features/sequence/hooks'))
    or wanted.unique and visit('unique', require('features/unique/hooks'))
    or wanted.is_followed and visit('is_followed', require('features/unique/duplicate'))
    or wanted.stands_for and visit('stands_for', require('features/unique/stand_in'))
    or wanted.steps and visit('steps', require('features/step/hooks'))
    or wanted.awaiting and visit('awaiting', require('features/step/wait'))
    or wanted.parent and visit('parent', require('features/step/child'))
    or wanted.is_imported and visit('is_imported', require('features/step/imported'))
    or wanted.group and visit('group', require('features/group/hooks'))
    or wanted.tags and visit('tags', require('features/history/hooks'))
    or wanted.checkpoint and visit('checkpoint', require('features/checkpoint/hooks'))
end

-- The fields of the features that have a hook `work`, by the name that their work has in Redis.
features.WORKERS = {
  batch = 'is_batch', dependant = 'after', dependency = 'dependants', step = 'steps', wait = 'awaiting',
}

return features
