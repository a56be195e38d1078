-- How a record is tied to others. `records.rs` says what each field means.

local hooks = require('lifecycle/hooks')
local records = require('lifecycle/records')

local SETS = { scheduled = 'schedule', retry = 'retry', dead = 'dead' }

local function flag(value) return value and 1 or 0 end

-- A job's turn is left out, since its sequence tells that for all its jobs at once.
local function waits_of(job)
  local to_end, to_start, sequence = {}, {}, job.sequence
  if job.state == 'blocked' then
    job.sequence = false
    hooks.ask('waits_for', job, function(id, is_start) table.insert(is_start and to_start or to_end, id) end)
    job.sequence = sequence
  end
  return to_end, to_start
end

local function links_of(job)
  local notes, to_end, to_start = job.notes, waits_of(job)
  local body = SETS[job.state] and records.body(job)
  return {
    id = job.id, state = job.state, version = whole(job.changed_at), created_at = whole(job.created_at),
    queue = job.queue, batch = job.batch, callback_of = job.callback_of, sequence = job.sequence,
    waits_to_end = to_end, waits_to_start = to_start, score = body and call('ZSCORE', key(SETS[job.state]), body),
    is_batch = flag(job.is_batch), is_tracked = flag(job.track), may_return = flag(notes.may_return),
    is_awaited = flag(notes.pins), halts = flag(notes.pins and notes.pins.halts), is_marked = flag(notes.cancel),
    joins_late = flag(notes.joins_late), due = notes.due, stands_for = job.stands_for,
    messages = notes.awaiting and notes.awaiting.names,
  }
end

return { links_of = links_of, SETS = SETS }
