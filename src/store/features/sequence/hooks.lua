-- A job in a sequence. Its condition is that those before it have ended.

local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')
local turns = require('features/sequence/turns')
local work = require('lifecycle/work')

local sequence = { takes_runs = true }
local INDEX = turns.INDEX

-- By sequence, the key of its list; the id of its first job or false; and of its second, while that is known.
local keys, firsts, seconds = {}, {}, {}

local function read(name)
  local list = turns.key(name)
  local ids = call('LRANGE', list, '0', '1')
  keys[name], firsts[name], seconds[name] = list, ids[1] or false, ids[2] or false
end

local function first_of(name)
  if firsts[name] == nil then
    keys[name] = turns.key(name)
    firsts[name] = call('LINDEX', keys[name], '0')
  end
  return firsts[name]
end

local function is_first(job) return first_of(job.sequence) == job.id end

function sequence.holder(job) return is_first(job) and job.id end

-- In a run of new jobs, all must wait for their turns. In a run of blocked jobs, all must have their turns.
function sequence.set_apart(list, set_apart)
  local is_begun = {}
  for _, job in ipairs(list) do
    local ids, names, is_new = jobs.each({ job }, 'id'), jobs.each({ job }, 'sequence'), not job.state
    for i = 1, #ids do
      local name = names[i]
      local first = firsts[name] or first_of(name)
      if is_new and not first and not is_begun[name] or not is_new and first ~= ids[i] then
        is_begun[name] = true
        set_apart(job, i)
      end
    end
  end
end

local is_checked
function sequence.check(list)
  is_checked = is_checked or call('ZCARD', INDEX)
  -- A job that has an outcome is about to pass its turn to the second.
  local names, look = jobs.each(list, 'sequence'), list[1].outcome and read or first_of
  for i = 1, #names do
    if firsts[names[i]] == nil then look(names[i]) end
  end
end

-- A job that has its turn keeps it. Any other goes to the end.
local function join(list)
  local ids, names, begun, time = jobs.each(list, 'id'), jobs.each(list, 'sequence'), {}, nil
  for i = 1, #ids do
    local name, id = names[i], ids[i]
    local first = firsts[name] or first_of(name)
    if id ~= first then redis.call('RPUSH', keys[name], id) end
    if not first then firsts[name] = id end
    -- Storing nil under a new name would still make the table grow.
    if seconds[name] ~= nil then seconds[name] = nil end
    if id == first or not first then
      time = time or string.format('%.6f', now())
      begun[#begun + 1], begun[#begun + 2] = time, name
    end
  end
  if #begun > 0 then call('ZADD', INDEX, unpack(begun)) end
end

local function first_ids(name) return call('LRANGE', turns.key(name), 0, 49) end

-- A job that had left, or a callback, goes just ahead of any job that waits for it.
local function join_late(job)
  local name = job.sequence
  local may_be_awaited = (job.track or job.batch) and first_of(name) and not is_first(job)
  local ids = may_be_awaited and first_ids(name)
  local position = ids and require('lifecycle/cycles').first_waiter(job, ids)
  if not position then return join({ job }) end
  -- The documented ACL lacks LINSERT.
  local front = { job.id }
  for i = position - 1, 1, -1 do front[#front + 1] = ids[i] end
  call('LTRIM', turns.key(name), position - 1, -1)
  call('LPUSH', turns.key(name), unpack(front))
  firsts[name], seconds[name] = nil, nil
end

-- A batch's callback is stored before the members, which may be in its sequence. So it joins late,
-- when nothing else holds it.
local function joins_now(job)
  if job.notes.pins then records.pin(job, 'halts', false) end
  if not job.callback_of or is_first(job) then return true end
  records.note(job, 'joins_late', true)
end

local function joining_now(list) return (jobs.split(list, joins_now)) end

function sequence.admit(list) join(joining_now(list)) end
sequence.promote = sequence.admit

function sequence.revive(list)
  for _, job in ipairs(joining_now(list)) do join_late(job) end
end

function sequence.take_turn(list, hold)
  for i = 1, #list do
    local job = list[i]
    if job.notes.joins_late then
      records.note(job, 'joins_late', nil)
      join_late(job)
    end
    if first_of(job.sequence) ~= job.id then hold(job) end
  end
end

function sequence.behind(job)
  local first = not job.notes.joins_late and first_of(job.sequence)
  return first ~= job.id and first
end

function sequence.waits_for(job, add, sharing)
  if job.notes.joins_late or jobs.IS_ENDED[job.state] or job.callback_of and not job.state then return end
  for _, id in ipairs(first_ids(job.sequence)) do
    if id == job.id then return end
    add(id)
  end
  for _, other in ipairs(sharing('sequence', job.sequence)) do
    if other == job then return end
    if not other.callback_of then add(other.id) end
  end
end

function sequence.clash(job, other)
  if other.notes.joins_late and other.sequence == job.sequence and not job.callback_of then
    return 'the callback ' .. other.id .. ' will join sequence ' .. job.sequence
      .. ' behind this job, which waits for it'
  end
end

local function leave_line(job)
  local list = turns.key(job.sequence)
  seconds[job.sequence] = nil
  if call('LINDEX', list, -1) == job.id then return call('RPOP', list) end
  -- LREM may have to walk the whole list.
  work.spend(call('LLEN', list) / 2000)
  call('LREM', list, 1, job.id)
end

local function pass_turns(list)
  for i = 1, #list do
    local job = list[i]
    if job.state == 'cancelled' and not is_first(job) then leave_line(job) end
    if job.notes.pins then records.pin(job, 'halts', false) end
  end
  local ids, names, emptied = jobs.each(list, 'id'), jobs.each(list, 'sequence'), {}
  for i = 1, #ids do
    local name = names[i]
    if (firsts[name] or first_of(name)) == ids[i] then
      if seconds[name] == nil then read(name) end
      redis.call('LTRIM', keys[name], '1', '-1')
      firsts[name], seconds[name] = seconds[name], nil
      if firsts[name] then work.add('review', firsts[name]) else emptied[#emptied + 1] = name end
    end
  end
  if #emptied > 0 then call('ZREM', INDEX, unpack(emptied)) end
end

local function halts(job) return job.halts and is_first(job) end

local function is_halting(job) return halts(job) and call('ZSCORE', INDEX, job.sequence) == turns.HALTED end
local function resume(job) call('ZADD', INDEX, string.format('%.6f', now()), job.sequence) end

function sequence.finish(list)
  local leaving = {}
  for i = 1, #list do
    local job = list[i]
    if job.state == 'dead' and halts(job) then
      records.pin(job, 'halts', true)
      call('ZADD', INDEX, turns.HALTED, job.sequence)
    elseif not job.notes.joins_late then
      -- Sidekiq's tools retry a dead job without a word to its sequence.
      if job.notes.pins and is_halting(job) then resume(job) end
      leaving[#leaving + 1] = job
    end
  end
  pass_turns(leaving)
end

sequence.spares = is_halting

function sequence.forget(list)
  for _, job in ipairs(list) do
    if is_halting(job) then
      resume(job)
      pass_turns({ job })
    end
  end
end

return sequence
