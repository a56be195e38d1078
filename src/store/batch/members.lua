local batches = require('batch/batches').batches
local links = require('dependency/links').links
local on_enqueue = require('shared/admission').on_enqueue
local end_job = require('shared/effects').end_job
local on_end = require('shared/effects').on_end
local read_job = require('shared/effects').read_job
local check_placing = require('shared/placing').check_placing
local on_place = require('shared/placing').on_place
local place_job = require('shared/placing').place_job
local work = require('shared/work').work
local status_of = require('status/records').status_of

-- A batch's members. A pending one is a field, whose value says how to reach it:
--
--   ''          it is on its way through a queue, and the node that takes it asks about a cancel
--   T or B      it is a tracked job or a batch, which its id is enough to find
--   H and more  the batch holds it, packed
--   S or R      and its bytes as they were last put in `schedule` or `retry`
do
  local SETS, CHUNK, REASON = { S = 'schedule', R = 'retry' }, 500, 'its batch was cancelled'

  local function batch_of(job)
    local id = job.extras.batch
    return type(id) == 'string' and batches.read(id)
  end

  function batches.add(batch, id, how)
    call('HSET', batches.key(batch.id, 'pending'), id, how)
    if how == '' then return end
    call('LPUSH', batches.key(batch.id, 'reach'), id)
    if batch.cancelled then work.add('cancel', batch.id) end
  end

  -- Notes where an untracked member waits. Returns false if the job is no member.
  local function locate(batch, job, how)
    local pending = batches.key(batch.id, 'pending')
    local before = call('HGET', pending, job.id)
    if not before then return false end
    if before == '' or batch.cancelled then batches.add(batch, job.id, how) else call('HSET', pending, job.id, how) end
    return true
  end

  function batches.held_members(id, most) return call('LRANGE', batches.key(id, 'reach'), 0, most) end

  function batches.revive(batch_id, id, how)
    local batch = batches.read(batch_id)
    -- Without its status it has expired, even if no node has deleted it yet.
    if not batch or batch.cancelled or not status_of(batch_id) then return end
    if call('ZREM', batches.key(batch_id, 'failed'), id) == 0 then return end
    call('HDEL', batches.key(batch_id, 'errors'), id)
    batches.add(batch, id, how)
    batches.reopen(batch)
  end

  on_enqueue({
    check = function(job)
      if not job.extras.batch or job.has_chosen_id and status_of(job.id) then return end
      return batches.refusal(job.extras.batch)
    end,
    -- Two members with one id would be counted as one.
    known = function(job)
      local batch = batch_of(job)
      if not batch then return end
      batches.touch(batch)
      if call('HEXISTS', batches.key(batch.id, 'pending'), job.id) == 1 then return job.id end
    end,
    record = function(job)
      local batch, callback = batch_of(job), job.extras.callback
      if batch then batches.add(batch, job.id, job.extras.track and 'T' or '') end
      local called = callback and job.extras.after and batches.read(job.extras.after[1])
      if called then batches.set(called, 'on_' .. callback, job.id) end
    end,
  })

  on_place({
    hold = function(job)
      local batch = batch_of(job)
      if not batch or not (batch.is_blocked or batch.cancelled) then return false end
      if not job.extras.track then return locate(batch, job, 'H' .. links.pack(job)) end
      return call('HEXISTS', batches.key(batch.id, 'pending'), job.id) == 1 and links.hold(job)
    end,
    placed = function(job, state)
      local batch = batch_of(job)
      if not batch then return end
      if job.was_dead then batches.revive(batch.id, job.id, job.extras.track and 'T' or '') end
      if state == 'scheduled' and not job.extras.track then locate(batch, job, 'S' .. job.bytes) end
    end,
  })

  -- The members that end in one script are counted together, in four commands for each batch.
  local ended, has_ended = {}, false

  local function count(id, jobs)
    local pending, ids, results, seen, dropped = batches.key(id, 'pending'), {}, {}, {}, 0
    for i = 1, #jobs do ids[i] = jobs[i].id end
    local were_pending = call('HMGET', pending, unpack(ids))
    -- A node lists the newest first.
    for i = #jobs, 1, -1 do
      local job = jobs[i]
      if were_pending[i] and not seen[job.id] then
        seen[job.id] = true
        if job.outcome == 'succeeded' then
          results[#results + 1] = job.id .. '\0' .. (job.result or '')
        elseif job.outcome == 'dead' or job.outcome == 'discarded' then
          call('ZADD', batches.key(id, 'failed'), string.format('%.6f', now()), job.id)
          call('HSET', batches.key(id, 'errors'), job.id, links.clip(job.error or ''))
        else
          dropped = dropped + 1
        end
      end
    end
    if #results > 0 then call('RPUSH', batches.key(id, 'succeeded'), unpack(results)) end
    if dropped > 0 then call('HINCRBY', batches.key(id), 'dropped', dropped) end
    if call('HDEL', pending, unpack(ids)) > 0 and call('HLEN', pending) == 0 then work.add('complete', id) end
  end

  table.insert(work.flushes, function()
    if not has_ended then return end
    local by_batch = ended
    ended, has_ended = {}, false
    for id, jobs in pairs(by_batch) do count(id, jobs) end
  end)

  function batches.member_ended(job)
    local id = job.extras.batch
    if type(id) ~= 'string' or job.was_dead or job.has_ended_before then return end
    local jobs = ended[id] or {}
    jobs[#jobs + 1], ended[id] = job, jobs
    if not has_ended then work.begin() end
    has_ended = true
    if #jobs < CHUNK then return end
    ended[id] = nil
    count(id, jobs)
  end

  local can_succeed, can_fail = {}, {}
  function batches.check_ending(job)
    local id = job.extras.batch
    if type(id) ~= 'string' then return end
    if not can_succeed[id] then
      work.check()
      can_succeed[id] = call('HLEN', batches.key(id, 'pending')) + call('LLEN', batches.key(id, 'succeeded'))
    end
    if job.outcome ~= 'succeeded' and not can_fail[id] then
      batches.read(id)
      can_fail[id] = call('ZCARD', batches.key(id, 'failed')) + call('HLEN', batches.key(id, 'errors'))
    end
  end

  on_end({
    check = batches.check_ending,
    apply = batches.member_ended,
    overrule = function(job)
      local batch = job.outcome ~= 'succeeded' and batch_of(job)
      if batch and batch.cancelled then job.outcome, job.error, job.wait_ms = 'cancelled', REASON, nil end
    end,
    put_off = function(job)
      local batch = job.wait_ms and not job.extras.track and batch_of(job)
      if batch then locate(batch, job, (job.outcome == 'retry' and 'R' or 'S') .. job.stored) end
    end,
  })

  local function cancel_member(batch, id)
    local how = call('HGET', batches.key(batch.id, 'pending'), id) or ''
    local kind, rest = string.sub(how, 1, 1), string.sub(how, 2)
    work.spend(1, #how)
    if kind == 'T' or kind == 'B' then return links.cancel(id, REASON) end
    if kind == '' then return end
    local job = kind == 'H' and links.unpack(rest) or read_job(rest)
    job.outcome, job.error = 'cancelled', REASON
    end_job(job, function() return kind == 'H' or call('ZREM', key(SETS[kind]), rest) == 1 end)
  end

  function work.kinds.cancel(id)
    local batch, reach = batches.read(id), batches.key(id, 'reach')
    while work.has_room() do
      local member = batch and call('LINDEX', reach, -1)
      if not member then return true end
      cancel_member(batch, member)
      call('RPOP', reach)
    end
    return false
  end

  function work.kinds.release_member(name)
    local batch_id, id = string.match(name, '^([^:]*):(.*)$')
    local pending = batches.key(batch_id, 'pending')
    local how = call('HGET', pending, id) or ''
    work.spend(0.5, #how)
    if how == 'T' or how == 'B' then links.unblock(id) end
    if string.sub(how, 1, 1) ~= 'H' then return true end
    local job = links.unpack(string.sub(how, 2))
    check_placing(job)
    call('HSET', pending, id, '')
    place_job(job)
    return true
  end

  -- The list stays, for a later cancel, so `released` says how far into it this has got.
  function work.kinds.release(id)
    local batch = batches.read(id)
    if not batch or batch.cancelled or batch.ended_at then return true end
    local done = tonumber(call('HGET', batches.key(id), 'released')) or 0
    local members = call('LRANGE', batches.key(id, 'reach'), whole(-done - 240), whole(-done - 1))
    local left = #members
    while left > 0 and work.has_room() do
      local name = id .. ':' .. members[left]
      if not pcall(work.kinds.release_member, name) then work.add('release_member', name) end
      left, done = left - 1, done + 1
    end
    call('HSET', batches.key(id), 'released', whole(done))
    return left == 0 and #members < 240
  end
end
