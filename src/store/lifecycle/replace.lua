-- Giving a job other bytes. It keeps its id, and with that its batch, its dependants and its turn.

local blocked = require('lifecycle/blocked')
local cancel = require('lifecycle/cancel')
local finish = require('lifecycle/finish')
local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local release = require('lifecycle/release')
local search = require('lifecycle/search')
local forget_crashes_of = require('poison/deleted').forget_crashes_of

local replace = {}

-- Lets go of all that belongs to a job's present `bytes`.
function replace.unload(job)
  forget_crashes_of(job)
  hooks.call('unload', { job })
end

local function take_out(old, bytes)
  if records.is_kept(old) or old.state == 'dead' and call('ZREM', key('dead'), bytes) == 1 then return true end
  search.expect(old.id, bytes)
  return cancel.withdraw(old)
end

-- Puts a new job in the place of the one that has this record and these bytes, and says whether it has.
-- Nothing is stored unless the old bytes have been taken out, so they never run. Of a job that was
-- cancelled and left behind they are only taken out, which frees its id.
function replace.swap(old, bytes, job)
  place.check_features({ old })
  place.check({ job })
  place.require_writes({ job })
  if not take_out(old, bytes) then return false end
  local has_ended = jobs.IS_ENDED[old.state]
  old.bytes = bytes
  if has_ended and not old.notes.may_return then
    finish.forget({ old })
    return false
  end

  blocked.remove({ old })
  replace.unload(old)
  job.notes = old.notes
  records.begin(job)
  for _, name in ipairs({ 'attempts', 'due', 'epoch', 'error', 'progress' }) do records.note(job, name, nil) end
  hooks.call('reload', { job })
  if has_ended then release.revive({ job }) else release.advance({ job }) end
  return true
end

return replace
