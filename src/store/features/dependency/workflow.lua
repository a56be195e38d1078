-- Reads a job or a batch and what is linked to it, nearest first.
--
-- Request: id, most (steps).
-- Reply: steps, the first being the one asked for; is_partial (0 or 1).

local hooks = require('lifecycle/hooks')
local records = require('lifecycle/records')
local search = require('lifecycle/search')

local queue, is_queued, steps, is_partial = { request.id }, { [request.id] = true }, {}, false

local function follow(ids)
  for _, id in ipairs(ids) do
    if not is_queued[id] then
      if #queue == request.most then is_partial = true return end
      queue[#queue + 1], is_queued[id] = id, true
    end
  end
end

local function lines(text, most, ids)
  for id in string.gmatch(text or '', '[^\n]+') do
    if #ids == most then break end
    ids[#ids + 1] = id
  end
  return ids
end

local function describe(job, is_first)
  local notes, waits_for, later = job.notes, {}, {}
  if is_first and job.state == 'blocked' then
    -- A job's turn is shown with its sequence.
    job.sequence = false
    hooks.ask('waits_for', job, function(id) waits_for[#waits_for + 1] = id end)
  end
  for _, role in ipairs({ 'complete', 'success' }) do later[#later + 1] = ((notes.callbacks or {})[role] or {}).id end
  local after = lines(notes.after, not is_first and request.most, { job.callback_of })
  for _, ids in ipairs({ waits_for, after, lines(notes.next, nil, later), { job.batch } }) do follow(ids) end
  is_partial = is_partial or (notes.dependants or 0) > request.most
  local is_stale = job.state == 'running' and job.queue and not search.is_running(job)
  return named({
    id = job.id, state = is_stale and 'enqueued' or job.state, title = job.class or job.id,
    is_batch = job.is_batch and 1 or 0, after = after, waits_for = waits_for, batch = job.batch,
    callback = job.callback,
  })
end

local at = 1
while queue[at] do
  local job = records.get(queue[at])
  if job and job.track then steps[#steps + 1] = describe(job, at == 1) end
  at = at + 1
end
return named({ steps = steps, is_partial = is_partial and 1 or 0 })
