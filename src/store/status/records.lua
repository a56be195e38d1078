-- A tracked job's status is a hash, which expires only once the job has ended.
--
--   state, class, queue, created_at, placed_at, ended_at, attempt, result, error, progress
--   sequence  its key, if it has one
--   job       its bytes as last stored, by which a cancel finds it; until it has ended
--   receipt   what the feature that holds it needs in order to find it
--   node      where it last started
--   cancel    the reason, while a job that was cancelled is still running, or stored somewhere
--   waiters   the mailboxes of clients that wait for its end, with spaces between them

local function status_key(id) return key('reverk:status', id) end

local status_of, write_status, forget_status
do
  local IS_ENDED = { succeeded = true, discarded = true, dead = true, cancelled = true }
  local known = {}

  -- Gives state, is_ended, cancel and waiters, or nil.
  function status_of(id)
    if known[id] == nil then
      local fields = call('HMGET', status_key(id), 'state', 'cancel', 'waiters')
      known[id] = fields[1] and { state = fields[1], is_ended = IS_ENDED[fields[1]], cancel = fields[2], waiters = fields[3] }
    end
    return known[id] or nil
  end

  -- Sets the fields that are given, and removes those that are named after them.
  function write_status(id, fields, ...)
    known[id] = nil
    if ... then call('HDEL', status_key(id), ...) end
    if next(fields) then call('HSET', status_key(id), unpack(named(fields))) end
  end

  function forget_status(id)
    known[id] = false
    call('DEL', status_key(id))
  end
end

-- For a job that has no status, or whose status has ended and is counting down.
local function begin_status(id, fields)
  if status_of(id) then forget_status(id) end
  fields.created_at = string.format('%.6f', now())
  write_status(id, fields)
end

-- A reaper moves a job without a look at it, so whether it still runs is for the reader to see.
local function is_reaped(node) return not node or call('SISMEMBER', key('verk_nodes'), node) == 0 end

return {
  status_key = status_key,
  status_of = status_of,
  forget_status = forget_status,
  write_status = write_status,
  is_reaped = is_reaped,
  begin_status = begin_status,
}
