-- A job that is ready waits in its group's list, and not in its queue's.

local add_to_groups = require('features/group/groups').add_to_groups
local check_groups = require('features/group/groups').check_groups
local groups_of = require('features/group/groups').groups_of
local jobs = require('lifecycle/jobs')

local group = { needs_no_id = true, takes_runs = true }

function group.check_push(list)
  local by_queue, queues = jobs.sort_by(list, 'queue')
  for _, queue in ipairs(queues) do check_groups(queue, jobs.each(by_queue[queue], 'group')) end
end

function group.push(list, is_front)
  local by_queue, queues = jobs.sort_by(list, 'queue')
  for _, queue in ipairs(queues) do
    add_to_groups(queue, jobs.each(by_queue[queue], 'group'), jobs.each(by_queue[queue], 'bytes'), is_front)
  end
end

function group.list(job) return groups_of(job.queue).lists .. job.group end

function group.withdraw(job)
  check_groups(job.queue, { job.group })
  local list = group.list(job)
  local bytes = require('lifecycle/search').take(list, job.id)
  if bytes then groups_of(job.queue).note_removed({ { name = job.group, length = call('LLEN', list) } }, 1) end
  return bytes
end

-- A job that goes back to its group with a wait holds the whole group back.
function group.moved(list)
  for _, job in ipairs(jobs.in_use.wait_ms and list or {}) do
    if job.outcome == 'enqueued' and job.wait_ms then
      require('features/group/slots').hold_group(job.queue, job.group, job.wait_ms)
    end
  end
end

return group
