-- A job that a step has started. It has the note `parent` until that job has gone, and its record is
-- pinned for as long. So a replay finds its id taken, and can read its result.

local keys = require('features/step/keys')
local records = require('lifecycle/records')
local work = require('lifecycle/work')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local child = {}
local MOST_ANCESTORS = 20

local function waits_for(job, ancestor)
  for _, id in ipairs(job.after or {}) do
    if id == ancestor.id or id == ancestor.batch then return true end
  end
  return job.sequence and job.sequence == ancestor.sequence
end

function child.refuse(list)
  for _, job in ipairs(list) do
    local ancestor = records.get(job.parent)
    if not ancestor or IS_ENDED[ancestor.state] then return 'its parent ' .. job.parent .. ' has ended' end
    call('ZCARD', keys.children(job.parent))
    for _ = 1, MOST_ANCESTORS do
      if waits_for(job, ancestor) then
        return 'it would make a cycle: a child cannot come after ' .. ancestor.id .. ', or be in its sequence'
      end
      ancestor = ancestor.notes.parent and records.get(ancestor.notes.parent)
      if not ancestor or IS_ENDED[ancestor.state] then break end
    end
  end
end

function child.link(job, parent_id)
  call('ZADD', keys.children(parent_id), job.created_at, job.id)
  records.note(job, 'parent', parent_id)
  records.pin(job, 'parent', true)
end

function child.admit(list)
  for _, job in ipairs(list) do child.link(job, job.parent) end
end

function child.finish(list)
  for _, job in ipairs(list) do work.add('review', job.notes.parent) end
end

return child
