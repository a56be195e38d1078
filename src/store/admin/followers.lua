-- Counts the blocked and kept jobs that wait for some jobs or batches, through any number of links.
--
-- Request: ids, most (records to read).
-- Reply: { jobs, whether there may be more }.

local links = require('features/dependency/links')
local records = require('lifecycle/records')
local tally = require('features/batch/tally')

local queue, is_queued, is_counted, count = {}, {}, {}, 0
local reads_left, is_partial = request.most, false

local function affect(id)
  if id and not is_queued[id] then queue[#queue + 1], is_queued[id] = id, true end
end

-- The records of the ids in a sorted set, as far as the budget goes.
local function read(set)
  local ids, found = call('ZRANGE', set, 0, reads_left), {}
  if #ids > reads_left then ids[#ids], is_partial = nil, true end
  reads_left = reads_left - #ids
  records.load(ids)
  for _, id in ipairs(ids) do found[#found + 1] = records.get(id) end
  return found
end

local follow

-- The batch has a count of its members, which stands in for those that are not read.
local function follow_members(batch)
  local members = read(tally.key(batch.id, 'visits'))
  count = count + math.max(0, tally.pending(batch) + call('ZCARD', tally.key(batch.id, 'kept')) - #members)
  for _, member in ipairs(members) do follow(member) end
end

function follow(job)
  if not job or is_counted[job.id] or not (job.state == 'blocked' or records.is_kept(job)) then return end
  is_counted[job.id] = true
  if job.is_batch then follow_members(job) elseif job.queue then count = count + 1 end
  if job.is_batch or job.notes.dependants or not is_queued[job.batch or ''] then affect(job.id) end
end

for _, id in ipairs(request.ids) do
  is_counted[id] = true
  affect(id)
end
local at = 1
while queue[at] do
  local job = records.get(queue[at])
  if job then
    for _, later in ipairs(job.notes.dependants and read(links.dependants_key(job.id)) or {}) do
      if tonumber(call('ZSCORE', links.awaits_key(later.id), job.id)) ~= links.MET then follow(later) end
    end
    for _, callback in pairs(job.notes.callbacks or {}) do follow(records.get(callback.id)) end
    affect(job.batch)
    affect(job.callback_of and (records.get(job.callback_of) or {}).batch)
  end
  at = at + 1
end
return { count, is_partial and 1 or 0 }
