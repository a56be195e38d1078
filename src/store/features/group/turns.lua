local call_all = require('shared/lists').call_all
local groups_of = require('features/group/groups').groups_of
local common_terms = require('features/group/limits').common_terms
local log_starts = require('features/group/limits').log_starts
local obstacle_of = require('features/group/limits').obstacle_of
local read_groups = require('features/group/limits').read_groups
local set_in_table = require('shared/lists').set_in_table
local slot_holders = require('features/group/slots').slot_holders
local sort_strays = require('features/group/strays').sort_strays

-- One fetch from a queue that has groups, as `features/dispatch.lua` describes it.
local function begin_turns(queue, node, most)
  local groups, MOST_GROUPS = groups_of(queue), 600
  groups.check()
  local holders = slot_holders(groups)
  local turns = { plain_jobs = sort_strays(groups, math.max(1, most)) }
  local groups_of_jobs = {}
  local awaited_ms = tonumber(call('GET', groups.mark)) or 0
  if awaited_ms > 0 then awaited_ms = awaited_ms - now() * 1000 end
  local state = call('HMGET', groups.state, 'size', 'limits', 'turn', 'turn_used', 'odd')
  local turn, turn_used = state[3], tonumber(state[4]) or 0

  -- When the queue's limits for groups change, every waiting group is looked at again. None is put
  -- back to wait until that is done, so that it comes to an end.
  local common = common_terms(groups)
  local limits, is_reviewing = (common.limit or '') .. ' ' .. (common.rate or ''), false
  if state[1] and state[2] ~= limits then
    local waiting = call('ZRANGEBYSCORE', groups.turns, whole(groups.tick()), '+inf', 'LIMIT', 0, 2000)
    groups.reconsider(waiting)
    is_reviewing = #waiting == 2000
    call('HSET', groups.state, 'clock', whole(groups.time), 'limits', is_reviewing and '' or limits)
  end

  local function wait_ms()
    local first = call('ZRANGEBYSCORE', groups.turns, '-inf', '(+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
    return first and math.ceil(math.max(0, awaited_ms, (first - groups.time) / 1000)) or -1
  end

  function turns.is_ready() return wait_ms() == 0 end

  -- The groups whose turns come next, and whether there are no others. Those that turn out to have
  -- to wait are scored so on the way.
  local function next_groups(wanted, time)
    local open, left = {}, math.min(MOST_GROUPS, math.ceil(20000 / (#holders + 1)))
    local count = math.min(wanted, left)
    while #open < wanted and left > 0 do
      local names = call('ZRANGEBYSCORE', groups.turns, '-inf', whole(time), 'LIMIT', #open, count)
      local waits, gone = {}, {}
      local read = read_groups(groups, names, holders, node)
      for i = 1, #read do
        local group = read[i]
        local obstacle, ends = obstacle_of(groups, group, time)
        if group.length == 0 then
          gone[#gone + 1] = group
        elseif obstacle then
          waits[#waits + 1] = ends and whole(ends) or '+inf'
          waits[#waits + 1] = group.name
        else
          open[#open + 1] = group
        end
      end
      call_all('ZADD', groups.turns, waits)
      -- Someone has deleted the list by hand.
      for _, group in ipairs(gone) do
        groups.note_removed({ group }, call('ZSCORE', groups.backlogs, group.name) or 0)
      end
      if #names < count then return open, true end
      left = left - count
      count = math.min(2 * count, left)
    end
    return open, false
  end

  local function record(served, jobs, time)
    local scores, slots, rated, scored = {}, {}, {}, 0
    for i = 1, #served do
      local group = served[i]
      local count = group.mine + group.taken
      -- Redis is slow to print a number.
      slots[2 * i - 1], slots[2 * i] = group.name, count == 1 and '1' or count
      if group.length > 0 and group.next_turn then
        scores[scored + 1], scores[scored + 2], scored = group.next_turn, group.name, scored + 2
      end
      if group.terms.rate then rated[#rated + 1] = group end
    end
    if #rated > 0 then log_starts(rated, time) end
    call('SADD', groups.holders, node)
    local own = groups.slots .. node
    if #served > 32 then set_in_table(own, slots[1], slots[2]) end
    call_all('HSET', own, slots)
    call_all('ZADD', groups.turns, scores)
    call('HSET', groups.state, 'clock', whole(groups.time), 'turn', turn or '', 'turn_used', turn_used)
    groups.note_removed(served, jobs)
  end

  -- Leaves half for the ungrouped jobs. The prefetch begins after `unprefetched` jobs.
  function turns.take(list, wanted, unprefetched, most_bytes)
    if is_reviewing or awaited_ms > 0 or not state[1] then return {}, 0 end
    if turns.plain_jobs > 0 then
      local odd = state[5] == '1' and 0 or 1
      if wanted % 2 == 1 then call('HSET', groups.state, 'odd', odd) end
      wanted = wanted - math.min(turns.plain_jobs, math.floor((wanted + odd) / 2))
    end
    local time = groups.tick()
    local round, is_everyone = next_groups(wanted, time)
    if #round == 0 then return {}, 0 end
    require_command('LPUSH', '')

    local jobs, names, served, size, bytes = {}, {}, {}, 0, 0
    -- A turn is as many jobs as the group's weight, and may span fetches. Says if it can have another.
    local function take_turn(group)
      local used = group.name == turn and turn_used or 0
      while size < wanted and bytes < most_bytes do
        if size >= unprefetched and group.terms.rate then
          if not group.may_prefetch then turns.is_saturated, wanted = true, size break end
          group.has_prefetched = true
        end
        local job = redis.call('RPOP', group.list)
        size, bytes, used = size + 1, bytes + #job, used + 1
        jobs[size], names[size] = job, group.name
        if group.taken == 0 then served[#served + 1] = group end
        group.taken, group.length = group.taken + 1, group.length - 1
        local obstacle, ends = obstacle_of(groups, group, time)
        if obstacle or group.length == 0 or used >= group.terms.weight then
          group.next_turn = ends or obstacle and '+inf' or groups.tick()
          turn = nil
          return not obstacle and group.length > 0
        end
        turn, turn_used = group.name, used
      end
    end
    repeat
      local again = {}
      for i = 1, #round do
        if take_turn(round[i]) then again[#again + 1] = round[i] end
      end
      round = again
    until #round == 0 or not is_everyone
    if size == 0 then return {}, 0 end

    call('LPUSH', list, unpack(jobs))
    groups_of_jobs = names
    record(served, size, time)
    return jobs, bytes
  end

  -- The reply has the ms until a group may go (-1 if time alone will not bring that), and the groups
  -- of the first so many jobs.
  function turns.finish()
    local wait = wait_ms()
    if wait == 0 then groups.wake_node() else call('DEL', groups.signal) end
    if wait < 0 and call('EXISTS', groups.index) == 0 and call('PTTL', groups.mark) == -1 then
      call('PEXPIRE', groups.mark, groups.LINGER_MS)
    end
    return wait == 0, { wait, groups_of_jobs }
  end

  return turns
end

return { begin_turns = begin_turns }
