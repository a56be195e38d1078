-- Holds a job until those before it in its sequence have ended, and then places it.

local ENDED_ENTRY = require('sequence/entries').ENDED_ENTRY
local entry_header = require('sequence/entries').entry_header
local is_entry_of = require('sequence/entries').is_entry_of
local read_entry_job = require('sequence/entries').read_entry_job
local sequence_key = require('sequence/entries').sequence_key
local on_end = require('shared/effects').on_end
local remove_if_short = require('shared/lists').remove_if_short
local check_placing = require('shared/placing').check_placing
local on_place = require('shared/placing').on_place
local place_job = require('shared/placing').place_job
local work = require('shared/work').work
local status_of = require('status/records').status_of

-- For a script that changes a sequence's list by itself.
local note_sequence_changed
do
  local IS_END = { succeeded = true, discarded = true, dead = true, cancelled = true, deleted = true }
  local index, is_index_checked, is_checked = key('reverk:sequences'), false, {}
  -- By sequence, its first entry and the job after that, for as long as nothing changes them.
  local fronts, bytes_left = {}, 2 * 1024 * 1024

  local function check_index() is_index_checked = is_index_checked or call('ZCARD', index) end

  -- Small jobs may have large ones behind them, which are left to the work list once there are many.
  local function read_front(name, is_put_off)
    local entries = call('LRANGE', sequence_key(name), '0', is_put_off and '0' or '1')
    bytes_left = bytes_left - #(entries[2] or '')
    fronts[name] = { first = entries[1], next = entries[2] and read_entry_job(entries[2], name), is_put_off = is_put_off }
    return fronts[name]
  end

  function note_sequence_changed(name) fronts[name] = nil end

  -- Says whether the job with this id is the first, and checks that `advance` can then drop it.
  local function check_advance(name, id)
    local front = fronts[name] or read_front(name, bytes_left <= 0)
    if not is_entry_of(front.first, id) then return false end
    local job = front.next
    if front.is_put_off then
      work.check()
    elseif not job then
      check_index()
    elseif not job.is_checked then
      local status = job.extras.track == true and status_of(job.id)
      -- A cancelled job is only on its way to being dropped.
      if status and status.cancel then job.due = nil end
      job.is_first = true
      check_placing(job)
      job.is_checked = true
    end
    return true
  end

  local function advance(name)
    local front = fronts[name]
    fronts[name] = nil
    if front.is_put_off then
      call('LSET', sequence_key(name), '0', ENDED_ENTRY)
      return work.add('sequence', name)
    end
    call('LTRIM', sequence_key(name), '1', '-1')
    if front.next then place_job(front.next) else call('ZREM', index, name) end
  end

  function work.kinds.sequence(name)
    local front = read_front(name, false)
    work.spend(1, front.next and #front.next.bytes)
    if check_advance(name, false) then advance(name) end
    return true
  end

  local function sequence_of(job)
    local name = job.extras.sequence
    return type(name) == 'string' and name or nil
  end

  on_place({
    check = function(job)
      local name = not job.is_first and sequence_of(job)
      if not name then return end
      check_index()
      is_checked[name] = is_checked[name] or call('LLEN', sequence_key(name))
    end,
    -- A job that comes back after its sequence has gone on without it goes to the end.
    hold = function(job)
      local name = not job.is_first and sequence_of(job)
      -- A batch's callback is stored before the members, and joins only when they have ended.
      if not name or job.is_new and job.extras.callback then return false end
      local list = sequence_key(name)
      if job.is_new or not is_entry_of(call('LINDEX', list, '0'), job.id) then
        local header = entry_header(job)
        fronts[name] = nil
        if call('RPUSH', list, header .. job.bytes) > 1 then
          job.receipt = header
          return true
        end
      end
      call('ZADD', index, string.format('%.6f', now()), name)
      return false
    end,
    placed = function(job, state)
      local name = state == 'blocked' and not job.receipt and sequence_of(job)
      if name then call('ZADD', index, '0', name) end
    end,
    withdraw = function(job, state)
      local name = state == 'blocked' and sequence_of(job)
      if not name then return false end
      fronts[name] = nil
      return remove_if_short(sequence_key(name), job.receipt .. job.bytes)
    end,
  })

  -- The sequence that may go on now that this job has ended.
  local function freed_by(job)
    local name = IS_END[job.outcome] and sequence_of(job)
    if not name then return nil end
    -- A job that does not halt its sequence has left it by the time it is in `dead`.
    local halts = job.extras.halt_sequence == true
    if (halts and job.outcome == 'dead') or (job.was_dead and not halts) then return nil end
    return check_advance(name, job.id) and name
  end

  on_end({
    check = freed_by,
    apply = function(job)
      local name = freed_by(job)
      if name then advance(name) end
    end,
  })
end

return { note_sequence_changed = note_sequence_changed }
