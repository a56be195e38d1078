-- A job whose handler waits. Its condition is that a message with one of the `names` is there, or its
-- timer has gone off; or that the `child` has ended. A node lets go of it with the field `awaiting`,
-- which becomes a note for as long as the condition is unmet.

local inbox = require('features/step/inbox')
local keys = require('features/step/keys')
local records = require('lifecycle/records')
local work = require('lifecycle/work')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local wait = {}

local function is_met(id, awaiting)
  if awaiting.names then return inbox.has_any(id, awaiting.names) end
  local child = records.get(awaiting.child)
  -- An import may have stored the child too long after its parent to link them.
  if child and not child.notes.parent then require('features/step/child').link(child, id) end
  return not child or IS_ENDED[child.state]
end

local function stop_waiting(job)
  if not job.notes.awaiting then return end
  if job.notes.awaiting.names then work.cancel('wait', job.id) end
  records.note(job, 'awaiting', nil)
end

function wait.check(list)
  for _, job in ipairs(list) do
    call('HLEN', keys.inbox(job.id))
    local child = (job.awaiting or job.notes.awaiting).child
    if child then records.get(child) end
  end
end

function wait.hold(list, hold)
  for _, job in ipairs(list) do
    local new = job.awaiting
    job.awaiting = false
    if is_met(job.id, new or job.notes.awaiting) then
      stop_waiting(job)
    else
      hold(job, 'wait')
      if new then records.note(job, 'awaiting', { names = new.names, child = new.child }) end
      if new and new.timeout_at then work.at('wait', job.id, new.timeout_at) end
    end
  end
end

function wait.waits_for(job, add)
  local awaiting = job.notes.awaiting
  if awaiting and awaiting.child then add(awaiting.child) end
end

function wait.finish(list)
  for _, job in ipairs(list) do stop_waiting(job) end
end
wait.reload = wait.finish

-- The timer has gone off. The handler will record the timeout.
function wait.work(id)
  local job = records.get(id)
  if not job then return end
  stop_waiting(job)
  work.add('review', id)
end

return wait
