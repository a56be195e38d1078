-- The life of a batch. It has a status and links, as a tracked job does, and:
--
--   reverk:batch:ID            the fields in FIELDS, and name, created_at, outcome, reason,
--                              on_complete, on_success, dropped (members cancelled) and released
--   reverk:batch-pending:ID    members that have not ended: see `members.lua`
--   reverk:batch-reach:ID      those of them that a cancel or a release has to visit
--   reverk:batch-succeeded:ID  a list, each entry an id, a zero byte and a result
--   reverk:batch-failed:ID     ids by the time of their failure, with reverk:batch-errors:ID
--   reverk:batches             ids by age until they are complete, and reverk:batches-ended by expiry

local links = require('dependency/links').links
local work = require('shared/work').work
local cancel_job = require('status/cancel_job').cancel_job
local end_status = require('status/hooks').end_status
local forget_status = require('status/records').forget_status
local status_key = require('status/records').status_key
local status_of = require('status/records').status_of
local write_status = require('status/records').write_status

local batches = {}
do
  -- phase is open, closed or abandoned, and cancelled is the reason.
  local FIELDS = { 'phase', 'is_blocked', 'cancelled', 'ended_at', 'parent', 'depth', 'keep_ms', 'patience_ms' }
  local CHUNK = 500
  local known = {}
  links.batches = batches

  function batches.key(id, part) return key(part and 'reverk:batch-' .. part or 'reverk:batch', id) end

  function batches.read(id)
    if known[id] == nil then
      local values = call('HMGET', batches.key(id), unpack(FIELDS))
      known[id] = values[1] and { id = id }
      for i, name in ipairs(values[1] and FIELDS or {}) do known[id][name] = values[i] end
    end
    return known[id]
  end

  function batches.set(batch, name, value)
    batch[name] = value
    if value then call('HSET', batches.key(batch.id), name, value) else call('HDEL', batches.key(batch.id), name) end
  end
  local set = batches.set

  function batches.counts(id)
    return {
      pending = call('HLEN', batches.key(id, 'pending')),
      succeeded = call('LLEN', batches.key(id, 'succeeded')),
      failed = call('ZCARD', batches.key(id, 'failed')),
      cancelled = tonumber(call('HGET', batches.key(id), 'dropped')) or 0,
    }
  end

  function batches.may_be_mended(batch)
    return batch.phase == 'closed' and not batch.cancelled and batches.counts(batch.id).cancelled == 0
  end

  -- Why the batch can take no member, if it cannot.
  function batches.refusal(id)
    local batch = batches.read(id)
    if not batch or batch.ended_at and call('EXISTS', status_key(id)) == 0 then return 'no batch has the id ' .. id end
    if batch.phase == 'abandoned' and batch.ended_at then return 'batch ' .. id .. ' was abandoned' end
    if batch.ended_at then return 'batch ' .. id .. ' is complete, and takes no more members' end
    work.check()
    batch.is_checked = batch.is_checked or call('HLEN', batches.key(id, 'pending'))
  end

  -- Its producer has shown that it lives.
  function batches.touch(batch)
    if batch.phase ~= 'open' or batch.is_touched then return end
    batch.is_touched = true
    work.at('abandon', batch.id, now() + batch.patience_ms / 1000)
  end

  -- Writes the status of a batch that is not complete.
  function batches.show_as_live(batch)
    local id = batch.id
    local about = call('HMGET', batches.key(id), 'name', 'created_at')
    local status = status_of(id)
    if status and status.is_ended then forget_status(id) end
    write_status(id, {
      state = batch.is_blocked and 'blocked' or 'running', is_batch = 1, class = about[1] or 'batch',
      created_at = about[2], cancel = batch.cancelled or nil,
    })
    call('ZADD', key('reverk:batches'), about[2], id)
  end

  function batches.close(batch, phase)
    work.forget('abandon', batch.id)
    set(batch, 'phase', phase)
    work.add('complete', batch.id)
  end

  function work.kinds.abandon(id)
    local batch = batches.read(id)
    if batch and batch.phase == 'open' then batches.close(batch, 'abandoned') end
    return true
  end

  function batches.unblock(id)
    local batch = batches.read(id)
    local parent = batch and batch.parent and batches.read(batch.parent)
    if not (batch and batch.is_blocked) or parent and (parent.is_blocked or parent.cancelled) then return end
    set(batch, 'is_blocked', nil)
    batches.show_as_live(batch)
    work.add('release', id)
    work.add('complete', id)
  end

  -- From here on, `cancel_job` takes a batch's id too.
  local cancel_tracked = cancel_job
  function links.cancel_job(id, reason)
    local batch = batches.read(id)
    if not batch or batch.ended_at then return cancel_tracked(id, reason) end
    work.check()
    if not batch.cancelled then
      set(batch, 'cancelled', reason)
      set(batch, 'is_blocked', nil)
      batches.show_as_live(batch)
    end
    work.add('cancel', id)
    work.add('complete', id)
    return 'requested'
  end

  local function verdict(batch, counts)
    if batch.cancelled then return 'cancelled', batch.cancelled end
    if batch.phase == 'abandoned' then return 'dead', 'its producer abandoned it' end
    local others = counts.failed + counts.cancelled
    if others == 0 then return 'succeeded' end
    return 'dead', whole(others) .. ' of ' .. whole(others + counts.succeeded) .. ' members did not succeed'
  end

  function work.kinds.complete(id)
    local batch = batches.read(id)
    if not batch or batch.ended_at or batch.phase == 'open' or batch.is_blocked then return true end
    local counts = batches.counts(id)
    if counts.pending > 0 then return true end
    local outcome, reason = verdict(batch, counts)
    local ending = { id = id, outcome = outcome, error = reason, extras = { batch = batch.parent } }
    batches.check_ending(ending)
    call('ZADD', key('reverk:batches-ended'), whole(now() + batch.keep_ms / 1000), id)
    call('ZREM', key('reverk:batches'), id)
    end_status(id, { state = outcome, error = reason }, batch.keep_ms)
    set(batch, 'ended_at', string.format('%.6f', now()))
    set(batch, 'outcome', outcome)
    set(batch, 'reason', reason)
    call('DEL', batches.key(id, 'reach'))
    batches.member_ended(ending)
    links.wake_parked(id)
    links.ended(id)
    work.spend(2)
    return true
  end

  -- A member that had failed is pending again.
  function batches.reopen(batch)
    if not batch.ended_at then return end
    set(batch, 'ended_at', nil)
    batches.keep(batch.id)
    links.revive(batch.id)
    call('ZREM', key('reverk:batches-ended'), batch.id)
    batches.show_as_live(batch)
    if batch.parent then batches.revive(batch.parent, batch.id, 'B') end
  end

  -- Lists it until then, and makes the list last as long as its last entry.
  local function list_until(id, expiry)
    local list, time = key('reverk:batches-ended'), now()
    call('ZADD', list, 'XX', string.format('%.3f', expiry), id)
    local expired = math.min(20, call('ZCOUNT', list, '-inf', whole(time - 1)))
    if expired > 0 then call('ZREMRANGEBYRANK', list, 0, expired - 1) end
    local last = call('ZRANGE', list, -1, -1, 'WITHSCORES')[2]
    if last then call('PEXPIRE', list, whole(math.max(1, (last - time) * 1000))) end
  end

  function batches.keep(id)
    work.forget('expire', id)
    call('PEXPIRE', batches.key(id), links.FOREVER)
    call('PEXPIRE', batches.key(id, 'succeeded'), links.FOREVER)
    list_until(id, now() + links.FOREVER / 1000)
  end

  -- Redis frees a key in one go, and tells nobody. So a timer takes the place of an expiry where
  -- keys may be large, or a callback may be parked.
  function batches.expire(id, ttl)
    local expiry = now() + ttl / 1000
    list_until(id, expiry)
    if call('HGET', batches.key(id), 'outcome') ~= 'succeeded' or batches.counts(id).succeeded > 10000 then
      return work.at('expire', id, expiry)
    end
    call('PEXPIRE', batches.key(id), ttl)
    call('PEXPIRE', batches.key(id, 'succeeded'), ttl)
  end

  function work.kinds.expire(id)
    call('DEL', batches.key(id), links.key(id))
    forget_status(id)
    known[id] = false
    links.wake_parked(id)
    repeat
      local failed = call('ZRANGE', batches.key(id, 'failed'), 0, CHUNK - 1)
      if #failed > 0 then
        call('HDEL', batches.key(id, 'errors'), unpack(failed))
        call('ZREMRANGEBYRANK', batches.key(id, 'failed'), 0, #failed - 1)
      end
      call('LTRIM', batches.key(id, 'succeeded'), 4 * CHUNK, -1)
      if call('EXISTS', batches.key(id, 'failed'), batches.key(id, 'succeeded')) == 0 then return true end
    until not work.spend(20)
    return false
  end
end

return { batches = batches }
