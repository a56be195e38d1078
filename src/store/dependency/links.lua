-- Jobs and batches that come after others. Each side of a link is a tracked job or a batch.
--
--   reverk:awaits:ID      what it comes after, scored 0 until that has ended and then 1
--   reverk:dependants:ID  what comes after it, scored by order until told of its end, and then TOLD;
--                         or PARKED, for a callback that waits for a failed batch to be mended
--   reverk:links:ID       mode (which ends release it), batch (its own), is_batch, job (while it
--                         is held), after and next (ids, for people), ttl (of a status that is kept)
--
-- A status is kept past its retention for as long as a dependant may read it.
-- `links.batches` is set by `batch/batches.lua`.

local check_placing = require('shared/placing').check_placing
local place_job = require('shared/placing').place_job
local work = require('shared/work').work
local status_key = require('status/records').status_key
local status_of = require('status/records').status_of

local links = { FOREVER = whole(100 * 365 * 86400000) }
do
  local TOLD, PARKED, CHUNK, NEXT_SHOWN = 0, -1, 20, 60
  local CAUSES = { dead = 'failed', discarded = 'failed', cancelled = 'was cancelled' }

  local function links_key(id) return key('reverk:links', id) end
  local function awaits_key(id) return key('reverk:awaits', id) end
  local function dependants_key(id) return key('reverk:dependants', id) end
  links.key, links.awaits_key, links.dependants_key = links_key, awaits_key, dependants_key

  -- Cuts between characters.
  function links.clip(text)
    if #text <= 300 then return text end
    return (string.gsub(string.sub(text, 1, 301), '[^\128-\191][\128-\191]*$', ''))
  end

  -- A held job: what `place_job` needs to know, and then its bytes as they are.
  function links.pack(job)
    local due = job.due and string.format('%.6f', job.due)
    local about = { id = job.id, queue = job.queue, extras = job.extras, due = due, whole_seconds = job.whole_seconds }
    return cjson.encode(about) .. '\n' .. job.bytes
  end

  function links.unpack(packed)
    local newline = string.find(packed, '\n', 1, true)
    local job = cjson.decode(string.sub(packed, 1, newline - 1))
    job.bytes, job.due = string.sub(packed, newline + 1), tonumber(job.due)
    return job
  end

  -- A job that has been cancelled is only on its way to being dropped, and is let through.
  function links.hold(job)
    local status = status_of(job.id)
    if status and status.cancel then return false end
    call('HSET', links_key(job.id), 'job', links.pack(job))
    return true
  end

  function links.is_waiting(id) return call('ZCOUNT', awaits_key(id), 0, 0) > 0 end

  -- Stops the clock of a status that has ended.
  local function keep(id)
    local ttl = call('PTTL', status_key(id))
    if ttl < 0 or ttl > links.FOREVER / 2 then return end
    call('HSET', links_key(id), 'ttl', whole(math.max(ttl, 1)))
    call('PEXPIRE', status_key(id), links.FOREVER)
    call('PEXPIRE', links_key(id), links.FOREVER)
    if call('HEXISTS', links_key(id), 'is_batch') == 1 then links.batches.keep(id) end
  end

  local function let_expire(id, has_status)
    if not has_status then return call('DEL', links_key(id)) end
    local fields = call('HMGET', links_key(id), 'ttl', 'is_batch')
    local ttl = fields[1]
    if not ttl then return end
    if fields[2] then links.batches.expire(id, ttl) end
    call('HDEL', links_key(id), 'ttl')
    call('PEXPIRE', status_key(id), ttl)
    call('PEXPIRE', links_key(id), ttl)
  end

  -- Its status has just been given its final state.
  function links.ended(id)
    keep(id)
    work.add('ended', id)
  end

  -- An earlier life of this id may have left its links counting down.
  function links.revive(id) call('PEXPIRE', links_key(id), links.FOREVER) end

  -- `node` has id, and any of after, mode, batch and is_batch.
  function links.record(node)
    local id, after = node.id, node.after or {}
    call('HSET', links_key(id), 'mode', node.mode or '', 'batch', node.batch or '', 'after', table.concat(after, '\n'))
    if node.is_batch then call('HSET', links_key(id), 'is_batch', 1) end
    links.revive(id)
    for _, earlier in ipairs(after) do
      local place = call('ZCARD', dependants_key(earlier)) + 1
      call('ZADD', dependants_key(earlier), whole(place), id)
      call('ZADD', awaits_key(id), 0, earlier)
      if place <= NEXT_SHOWN then
        local shown = call('HGET', links_key(earlier), 'next')
        if not shown or #shown < 4096 then call('HSET', links_key(earlier), 'next', shown and shown .. '\n' .. id or id) end
      end
      local status = status_of(earlier)
      if status and not status.is_ended then links.revive(earlier) else links.ended(earlier) end
    end
  end

  -- Lets a job or a batch go on, unless something still holds it.
  function work.kinds.unblock(id)
    if links.is_waiting(id) then return true end
    local fields = call('HMGET', links_key(id), 'job', 'is_batch')
    if fields[2] then links.batches.unblock(id) end
    if fields[1] then
      local job = links.unpack(fields[1])
      check_placing(job)
      call('HDEL', links_key(id), 'job')
      place_job(job)
      work.spend(0, #job.bytes)
    end
    return true
  end

  -- One that cannot be placed now does not hold up the others.
  function links.unblock(id)
    if not pcall(work.kinds.unblock, id) then work.add('unblock', id) end
  end

  local function reason_after(id, state, error_text)
    -- Down a chain, the first failure is the one that matters.
    if state == 'cancelled' and string.find(error_text or '', '^it came after ') then return error_text end
    local reason = 'it came after ' .. id .. ', which ' .. (CAUSES[state] or 'has no status')
    return error_text and reason .. ': ' .. links.clip(error_text) or reason
  end

  function links.cancel(id, reason)
    work.spend(2, #(call('HGET', status_key(id), 'job') or ''))
    links.cancel_job(id, reason)
  end

  -- Returns the dependant's new score.
  local function tell(dependant, id, state, reason)
    local mode, after = unpack(call('HMGET', links_key(dependant), 'mode', 'after'))
    -- A callback's batch comes first. To the others it is an ordinary dependant.
    if mode ~= 'any' and string.match(after or '', '^[^\n]*') ~= id then mode = '' end
    local batch = (mode == 'complete' or mode == 'success') and links.batches.read(id)
    if state == 'succeeded' or mode == 'any' or mode == 'complete' and not (batch and batch.phase == 'abandoned') then
      call('ZADD', awaits_key(dependant), 'XX', 1, id)
      links.unblock(dependant)
    elseif mode == 'success' and batch and links.batches.may_be_mended(batch) then
      return PARKED
    else
      links.cancel(dependant, mode == 'success' and not state and 'its batch did not succeed' or reason)
    end
    return TOLD
  end

  -- Calls `act` for the members of a set within a range of scores, out of which it must move them.
  -- Returns whether it came to the end.
  local function drain(set, low, high, act)
    repeat
      local ids = call('ZRANGEBYSCORE', set, low, high, 'LIMIT', 0, CHUNK)
      for _, id in ipairs(ids) do
        if not work.has_room() then return false end
        work.spend(1)
        act(id)
      end
    until #ids < CHUNK
    return true
  end

  -- For a batch that has succeeded after all, or that expires.
  function links.wake_parked(id)
    for _, callback in ipairs(call('ZRANGEBYSCORE', dependants_key(id), PARKED, PARKED)) do
      call('ZADD', dependants_key(id), 1, callback)
      work.add('ended', id)
    end
  end

  function work.kinds.ended(id)
    local status = call('HMGET', status_key(id), 'state', 'error')
    local state, dependants = status[1], dependants_key(id)
    -- An operator has retried it, so those that have not been told wait on.
    if state and state ~= 'succeeded' and not CAUSES[state] then return true end
    local reason = state ~= 'succeeded' and reason_after(id, state, status[2])
    local has_told_all = drain(dependants, '(' .. TOLD, '+inf', function(dependant)
      call('ZADD', dependants, 'XX', tell(dependant, id, state, reason), dependant)
    end)
    if not has_told_all then return false end
    local has_let_go = drain(awaits_key(id), 0, 1, function(earlier)
      call('ZREM', dependants_key(earlier), id)
      call('ZREM', awaits_key(id), earlier)
      if call('ZCOUNT', dependants_key(earlier), TOLD, '+inf') == 0 then work.add('ended', earlier) end
    end)
    if not has_let_go then return false end
    if call('ZCOUNT', dependants, TOLD, '+inf') == 0 then let_expire(id, state) end
    return true
  end
end

return { links = links }
