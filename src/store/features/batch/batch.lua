-- A batch is a job without bytes. It is blocked like any other, and then runs until its members have
-- ended. Its note `phase` is open, closed or abandoned.
--
-- `reverk:batches` lists those under way, by age, and `reverk:batches-ended` the others, by their end.

local cancel = require('lifecycle/cancel')
local finish = require('lifecycle/finish')
local records = require('lifecycle/records')
local review = require('lifecycle/review').review
local tally = require('features/batch/tally')
local walk = require('lifecycle/do_work').walk
local work = require('lifecycle/work')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local hooks = {}
local LIVE, ENDED = key('reverk:batches'), key('reverk:batches-ended')

function hooks.check(list)
  call('ZCARD', LIVE)
  call('ZCARD', ENDED)
  for _, batch in ipairs(list) do tally.check(batch) end
end

-- Whatever has happened to a batch, its members are visited and it is looked at again.
local function changed(list)
  for _, batch in ipairs(list) do
    local is_ended = IS_ENDED[batch.state]
    call('ZREM', is_ended and LIVE or ENDED, batch.id)
    call('ZADD', is_ended and ENDED or LIVE, whole(is_ended and batch.changed_at or batch.created_at), batch.id)
    records.note(batch, 'visited', 0)
    work.add('batch', batch.id)
  end
end
hooks.start, hooks.cancel, hooks.finish, hooks.forget = changed, changed, changed, changed

function hooks.admit(list)
  for _, batch in ipairs(list) do
    records.note(batch, 'phase', 'open')
    records.note(batch, 'touched_ms', math.floor(now() * 1000))
  end
  changed(list)
end

function hooks.revive(list)
  for _, batch in ipairs(list) do records.note(batch, 'reported', nil) end
  changed(list)
end

function hooks.waits_to_end(batch, add, sharing)
  for _, id in ipairs(call('ZRANGE', tally.key(batch.id, 'visits'), 0, 999)) do
    add(id)
    local inner = tally.batch(id)
    for _, callback in pairs(inner and inner.notes.callbacks or {}) do add(callback.id) end
  end
  for _, job in ipairs(sharing('batch', batch.id)) do add(job.id) end
end

local function visit_members(batch)
  return walk(batch, 'visited', tally.key(batch.id, 'visits'), function(members)
    if not tally.is_cancelled(batch) or records.is_kept(batch) then return review(members) end
    for _, job in ipairs(members) do cancel.cancel(job, 'its batch was cancelled') end
  end)
end

local function abandon_at(batch)
  local is_open = batch.notes.phase == 'open' and (not IS_ENDED[batch.state] or records.is_kept(batch))
  return is_open and (batch.notes.touched_ms + batch.patience_ms) / 1000
end

local function complete(batch)
  local counts, notes = tally.counts(batch), batch.notes
  local others = counts.failed + counts.cancelled
  batch.outcome, batch.error, batch.may_return = 'dead', nil, nil
  if notes.cancel then
    batch.outcome, batch.error = 'cancelled', notes.cancel
  elseif notes.phase == 'abandoned' then
    batch.error = 'its producer abandoned it'
  elseif others > 0 then
    batch.error = whole(others) .. ' of ' .. whole(others + counts.succeeded) .. ' members did not succeed'
    batch.may_return = not notes.is_lost
  else
    batch.outcome = 'succeeded'
  end
  finish.finish({ batch })
end

-- How the batch has ended for the batch around it, which is only when its callbacks have.
local function ending_of(batch)
  if not IS_ENDED[batch.state] then return nil end
  local worst = { state = batch.state, error = batch.notes.error, may_return = batch.notes.may_return }
  for _, role in ipairs({ 'complete', 'success' }) do
    local callback = (batch.notes.callbacks or {})[role]
    if callback and not callback.state then return nil end
    local has_failed = callback and batch.state == 'succeeded' and callback.state ~= 'succeeded'
    if has_failed and (worst.state == 'succeeded' or worst.may_return) then worst = callback end
  end
  return { id = batch.id, state = worst.state, notes = worst }
end

local function report(batch)
  local outer, ending = tally.batch(batch.batch), ending_of(batch)
  local may_return = ending and ending.notes.may_return
  -- Only through this batch can a retry mend the outer one.
  records.pin(batch, 'outer', outer and may_return)
  local before, standing = batch.notes.reported, ending and ending.state .. (may_return and ', may return' or '')
  if not outer or standing == before then return end
  records.note(batch, 'reported', standing)
  if before and ending and ending.state ~= 'succeeded' and not may_return then return tally.give_up(outer, batch.id) end
  if before then tally.mend(outer, batch.id) end
  if ending then tally.count(outer, { ending }) end
end

local function call_back(batch)
  local waiting, is_needed = {}, false
  for _, role in ipairs({ 'complete', 'success' }) do
    local callback = (batch.notes.callbacks or {})[role]
    waiting[#waiting + 1] = callback and records.get(callback.id)
  end
  review(waiting)
  for _, callback in pairs(batch.notes.callbacks or {}) do
    is_needed = is_needed or not callback.state or callback.state == 'cancelled' and callback.may_return
  end
  records.pin(batch, 'callbacks', is_needed)
end

-- Redis expires the record, and this timer then deletes the other keys, which may be large.
function hooks.work(id)
  local batch = tally.batch(id)
  if not batch then
    call('ZREM', ENDED, id)
    return not tally.clear(id) and 0 or nil
  end
  if not visit_members(batch) then return 0 end
  if (abandon_at(batch) or math.huge) <= now() then
    records.note(batch, 'phase', 'abandoned')
    records.note(batch, 'is_lost', true)
  end
  local is_closed = batch.notes.phase ~= 'open' or batch.notes.cancel
  if batch.state == 'running' and is_closed and tally.pending(batch) == 0 then complete(batch) end
  if batch.state == 'dead' and batch.notes.may_return and batch.notes.is_lost then finish.forget({ batch }) end
  call_back(batch)
  if batch.batch then report(batch) end

  if not IS_ENDED[batch.state] then return abandon_at(batch) end
  local left_ms = batch.is_expiring and not batch.notes.pins and call('PTTL', records.key(id)) or records.keep_ms(batch)
  return math.min(now() + (left_ms + 10) / 1000, abandon_at(batch) or math.huge)
end

return hooks
