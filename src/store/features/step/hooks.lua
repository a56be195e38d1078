-- A job's steps, messages and links to its children go with it, and so stay while it may return.
-- Until they have gone they pin its record, so that no other job can come by them with its id.

local keys = require('features/step/keys')
local records = require('lifecycle/records')
local work = require('lifecycle/work')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local hooks = {}

local function delete_steps(id)
  work.spend((call('HLEN', keys.steps(id)) + call('HLEN', keys.inbox(id))) / 20)
  call('DEL', keys.steps(id), keys.inbox(id))
end

function hooks.finish(list)
  for _, job in ipairs(list) do
    records.pin(job, 'steps', true)
    work.add('step', job.id)
  end
end
hooks.forget = hooks.finish

-- A repair keeps the steps, so that nothing is done twice. A replacement is another job.
function hooks.reload(list)
  for _, job in ipairs(list) do
    if job.is_replacing then delete_steps(job.id) end
  end
end

local function let_go_of(child, parent)
  if parent.state == 'cancelled' then require('lifecycle/cancel').cancel(child, 'its parent was cancelled') end
  records.note(child, 'parent', nil)
  records.pin(child, 'parent', false)
end

function hooks.work(id)
  local job = records.get(id)
  if not job or not IS_ENDED[job.state] or job.notes.may_return then return end
  delete_steps(id)
  local children = call('ZRANGE', keys.children(id), 0, 199)
  for _, child_id in ipairs(children) do
    local child = records.get(child_id)
    if child and child.notes.parent == id then let_go_of(child, job) end
    call('ZREM', keys.children(id), child_id)
    if not work.spend(1) then return 0 end
  end
  if #children == 200 then return 0 end
  records.note(job, 'steps', nil)
  records.pin(job, 'steps', false)
end

return hooks
