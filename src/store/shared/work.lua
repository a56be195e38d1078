-- Effects that may be too large for one script. A piece of work is a kind and a name. The script
-- that adds it does what its budget allows before it replies, and leaves the rest in `reverk:work`,
-- scored by when it is due, for any node to carry on.
--
-- `work.kinds[kind]` is a function of the name. It reads from Redis what is left to do, so that
-- repeating it is harmless, calls `spend` for each job that it moves, and stops when that says so.
-- It returns true once nothing is left. After an error it is tried again a little later.

local work = { kinds = {}, flushes = {} }
do
  local steps_left, bytes_left, RETRY_SECONDS = 120, 512 * 1024, 2
  local waiting, first, last, is_waiting, is_checked = {}, 1, 0, {}, false

  function work.has_room() return steps_left > 0 and bytes_left > 0 end

  -- A step is about as much as placing one tracked job. Returns whether there is room for more.
  function work.spend(steps, bytes)
    steps_left, bytes_left = steps_left - steps, bytes_left - (bytes or 0)
    return work.has_room()
  end

  -- For an effect's `check`.
  function work.check() is_checked = is_checked or call('ZCARD', key('reverk:work')) end

  -- Sets or moves a timer.
  function work.at(kind, name, due)
    call('ZADD', key('reverk:work'), string.format('%.3f', due), kind .. ':' .. name)
  end

  function work.forget(kind, name) call('ZREM', key('reverk:work'), kind .. ':' .. name) end

  -- Features gather commands across jobs, and send them in their `flushes`. Those run before each
  -- piece of work, and before the reply.
  local function flush()
    for _, send in ipairs(work.flushes) do send() end
  end

  -- Does one piece. Returns when to try it again, unless it is done.
  function work.try(item)
    local kind, name = string.match(item, '^([^:]*):(.*)$')
    work.spend(1)
    -- A kind that a later version added waits for a node that knows it.
    local ok, result = pcall(work.kinds[kind] or function() error('unknown work: ' .. item, 0) end, name)
    flush()
    if not ok then work.complaint = result end
    if ok and result then return nil end
    return now() + (ok and 0 or RETRY_SECONDS)
  end

  -- Returns whether it has left any work for others.
  function work.finish()
    if not before_reply then return false end
    flush()
    local has_left = false
    while first <= last do
      local item, due = waiting[first], 0
      first, is_waiting[item] = first + 1, nil
      if work.has_room() then due = work.try(item) end
      if due then
        call('ZADD', key('reverk:work'), 'NX', string.format('%.3f', due), item)
        has_left = true
      end
    end
    before_reply = nil
    return has_left
  end

  -- Makes sure that the flushes run.
  function work.begin() before_reply = work.finish end

  function work.add(kind, name)
    local item = kind .. ':' .. name
    if is_waiting[item] then return end
    last = last + 1
    waiting[last], is_waiting[item] = item, true
    work.begin()
  end
end

return { work = work }
