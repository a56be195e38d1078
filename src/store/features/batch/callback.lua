-- A batch's `on_complete` or `on_success`. Its condition is the end of the batch, which keeps in its
-- note `callbacks` how each stands: its id, and once it has ended its state, error and may_return.

local reasons = require('lifecycle/reasons')
local records = require('lifecycle/records')
local tally = require('features/batch/tally')
local work = require('lifecycle/work')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local callback = {}

function callback.refuse(list)
  for _, job in ipairs(list) do
    if not tally.batch(job.callback_of) then return 'no batch has the id ' .. job.callback_of end
  end
end

local function tell_batch(list, is_new)
  for _, job in ipairs(list) do
    local batch = tally.batch(job.callback_of)
    local callbacks = batch and batch.notes.callbacks or {}
    if batch and (is_new or callbacks[job.callback] and callbacks[job.callback].id == job.id) then
      local state = IS_ENDED[job.state] and job.state or nil
      local problem = state and job.notes.error and reasons.clip(job.notes.error)
      callbacks[job.callback] = { id = job.id, state = state, error = problem, may_return = job.notes.may_return }
      records.note(batch, 'callbacks', callbacks)
      work.add('batch', batch.id)
    end
  end
end

function callback.admit(list) tell_batch(list, true) end
function callback.revive(list) tell_batch(list) end
callback.finish, callback.forget = callback.revive, callback.revive

local function verdict_on(job, batch)
  if not IS_ENDED[batch.state] then return 'wait' end
  if batch.notes.phase == 'abandoned' then return 'drop', select(2, reasons.verdict_after(batch)) end
  if job.callback == 'success' and batch.state ~= 'succeeded' then return reasons.verdict_after(batch) end
  -- A batch that is cancelled before it starts ends at once, and its members follow.
  if tally.pending(batch) > 0 then return 'wait' end
end

-- Once called it stays so, though the batch be reopened while the callback waits for something else.
function callback.hold(list, hold)
  for _, job in ipairs(list) do
    local batch = not job.notes.is_called and tally.batch(job.callback_of)
    if batch then
      local verdict, reason = verdict_on(job, batch)
      if verdict then hold(job, verdict, reason) else records.note(job, 'is_called', true) end
    end
  end
end

function callback.waits_for(job, add)
  if not job.notes.is_called then add(job.callback_of) end
end

local function outer_batch_of(job)
  local batch = tally.batch(job.callback_of)
  return batch and batch.batch
end

function callback.holds_up(job, add) add(outer_batch_of(job)) end

function callback.spares(job)
  local outer = outer_batch_of(job)
  return outer and tally.is_awaited(tally.batch(outer))
end

return callback
