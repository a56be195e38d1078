-- The keys of one queue's groups, and what keeps them in step. docs/internals/redis-layout.md lists them.
--
-- A group that has jobs is in `index`, `backlogs` and `turns`. Its score in `turns` is the moment
-- from which it may go next, so that one set has both the order of turns and every wait.

local call_all = require('shared/lists').call_all

local groups_by_queue = {}
local function groups_of(queue)
  if groups_by_queue[queue] then return groups_by_queue[queue] end
  -- Both a queue's name and a group's may have colons.
  local stem = #queue .. ':' .. queue .. ':'
  local groups = {
    queue = queue,
    -- By group, the key of its list, once that is known to have no other type.
    checked = {},
    lists = key('reverk:group', stem), rate_logs = key('reverk:group-rate-log', stem),
    slots = key('reverk:group-slots', stem), mark = key('reverk:grouped', queue), index = key('reverk:groups', queue),
    -- Nodes go on waiting for grouped jobs for this long after the last.
    LINGER_MS = 10000,
  }
  for _, name in ipairs({ 'turns', 'backlogs', 'state', 'signal', 'holds', 'holders', 'settings', 'limit', 'rate' }) do
    groups[name] = key('reverk:group-' .. name, queue)
  end
  groups_by_queue[queue] = groups

  -- Microseconds by Redis's clock, but never the same twice and never going back.
  function groups.tick()
    local last = groups.time or math.max(math.floor(now() * 1e6), tonumber(call('HGET', groups.state, 'clock')) or 0)
    groups.time = last + 1
    return groups.time
  end

  -- Raises whatever error a change to the groups could meet.
  function groups.check()
    if groups.is_checked then return end
    for _, set in ipairs({ groups.index, groups.backlogs, groups.turns }) do call('ZCARD', set) end
    call('LLEN', groups.signal)
    groups.tick()
    groups.is_checked = true
  end

  -- Wakes one idle node, whose fetch wakes the next if it leaves a group that may go.
  function groups.wake_node()
    if call('LLEN', groups.signal) == 0 then call('LPUSH', groups.signal, '1') end
  end

  -- Has these groups looked at again, if they are waiting for anything.
  function groups.reconsider(names)
    local time, changed = whole(groups.time or groups.tick()), 0
    for first = 1, #names, 1000 do
      local members = {}
      for i = first, math.min(#names, first + 999) do
        members[2 * (i - first) + 1], members[2 * (i - first) + 2] = time, names[i]
      end
      changed = changed + call('ZADD', groups.turns, 'XX', 'LT', 'CH', unpack(members))
    end
    if changed > 0 then groups.wake_node() end
  end

  -- Records that `removed` jobs have left the groups `shrunk`, each of which has name and length.
  function groups.note_removed(shrunk, removed)
    local lengths, emptied, size = {}, {}, 0
    for i = 1, #shrunk do
      local group = shrunk[i]
      if group.length > 0 then
        lengths[size + 1], lengths[size + 2], size = group.length, group.name, size + 2
      else
        emptied[#emptied + 1] = group.name
      end
    end
    call_all('ZADD', groups.backlogs, lengths)
    call('HINCRBY', groups.state, 'size', whole(0 - removed))
    if #emptied == 0 then return end
    for _, set in ipairs({ groups.index, groups.backlogs, groups.turns }) do call_all('ZREM', set, emptied) end
    if call('EXISTS', groups.index) == 1 then return end
    call('DEL', groups.state, groups.signal)
    call('PEXPIRE', groups.mark, groups.LINGER_MS)
  end

  -- Puts jobs at the back of the lists of the groups that they `belong_to`, or at the front. Either
  -- way the first of them is taken first.
  function groups.push(belong_to, jobs, is_front)
    groups.check()
    -- Most groups get one job, which needs no table.
    local count, by_name, names, found, lengths, begun = #jobs, {}, {}, 0, {}, {}
    for i = 1, count do
      local at = is_front and count + 1 - i or i
      local job, name = jobs[at], belong_to[at]
      local earlier = by_name[name]
      if not earlier then
        by_name[name], names[found + 1], found = job, name, found + 1
      elseif type(earlier) == 'string' then
        by_name[name] = { earlier, job }
      else
        earlier[#earlier + 1] = job
      end
    end
    local command = is_front and 'RPUSH' or 'LPUSH'
    for i = 1, found do
      local name = names[i]
      local list, bytes = groups.checked[name] or groups.lists .. name, by_name[name]
      local is_one = type(bytes) == 'string'
      local length = is_one and call(command, list, bytes) or call(command, list, unpack(bytes))
      lengths[2 * i - 1], lengths[2 * i] = length, name
      if length == (is_one and 1 or #bytes) then begun[#begun + 1], begun[#begun + 2] = groups.tick(), name end
    end
    call_all('ZADD', groups.backlogs, lengths)
    local size = call('HINCRBY', groups.state, 'size', #jobs)
    if #begun == 0 then return end
    call_all('ZADD', groups.index, begun)
    call_all('ZADD', groups.turns, begun)
    call('HSET', groups.state, 'clock', whole(groups.time))
    -- This takes away the mark's expiry.
    if size == #jobs then call('SET', groups.mark, call('GET', groups.mark) or '0') end
    groups.wake_node()
  end

  return groups
end

-- Adds jobs that are ready to run to their groups: at the back, or if they are handed back at the front.
--
-- While a queue has no mark, idle nodes wait on its plain list alone. So the job that brings the
-- mark goes there, and each node that it wakes hands it on to the next, until a fetch moves it to
-- the front of its group. The mark says until when other grouped jobs wait for that.
local function add_to_groups(queue, names, jobs, is_handed_back)
  local groups, plain = groups_of(queue), key('queue', queue)
  local awaited_until = tonumber(call('GET', groups.mark))
  if not awaited_until and call('EXISTS', key('verk_nodes')) == 1 and (is_handed_back or call('LLEN', plain) == 0) then
    awaited_until = now() * 1000 + 500
    call('SET', groups.mark, whole(awaited_until))
    if not is_handed_back then
      call('RPUSH', plain, table.remove(jobs, 1))
      table.remove(names, 1)
    end
  end
  if is_handed_back and (awaited_until or 0) > now() * 1000 then
    for i = #jobs, 1, -1 do call('RPUSH', plain, jobs[i]) end
  elseif jobs[1] then
    groups.push(names, jobs, is_handed_back)
  end
end

-- Raises whatever error `add_to_groups` could meet.
local function check_groups(queue, names)
  local groups = groups_of(queue)
  if not groups.is_checked then
    call('GET', groups.mark)
    groups.check()
  end
  local checked, stem = groups.checked, groups.lists
  for i = 1, #names do
    local name = names[i]
    if not checked[name] then
      local list = stem .. name
      call('LLEN', list)
      checked[name] = list
    end
  end
end

return { groups_of = groups_of, check_groups = check_groups, add_to_groups = add_to_groups }
