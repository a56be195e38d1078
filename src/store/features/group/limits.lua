-- The terms of every group that has no settings of its own: limit?, rate? and weight.
local function common_terms(groups)
  if not groups.terms then
    local limit = call('GET', groups.limit)
    limit = limit and (tonumber(limit) or error(groups.limit .. ' is not a number', 0))
    groups.terms = { limit = limit, rate = call('GET', groups.rate), weight = 1 }
  end
  return groups.terms
end

-- Reads how the named groups stand. Each gets name, list, length, terms (with paused? and own? if it
-- has settings), held_until?, busy (its slots on all of `holders`) and mine (those on `node`).
local function read_groups(groups, names, holders, node)
  if #names == 0 then return {} end
  local common = common_terms(groups)
  local settings = call('HLEN', groups.settings) > 0 and call('HMGET', groups.settings, unpack(names)) or {}
  local has_holds, read = call('ZCARD', groups.holds) > 0, {}
  for i = 1, #names do
    local name = names[i]
    local list = groups.lists .. name
    -- This is made for nearly every job, and a ninth field would double its size.
    local group = {
      name = name, list = list, length = call('LLEN', list), terms = common,
      busy = 0, mine = 0, taken = 0, next_turn = false,
    }
    if settings[i] then
      local own = cjson.decode(settings[i])
      group.terms = {
        limit = own.limit or common.limit, rate = own.rate or common.rate, weight = own.weight or 1,
        paused = own.paused, own = own,
      }
    end
    if has_holds then group.held_until = tonumber(call('ZSCORE', groups.holds, name)) end
    read[i] = group
  end
  for _, holder in ipairs(holders) do
    local counts = call('HMGET', groups.slots .. holder, unpack(names))
    for i = 1, #counts do
      local count = counts[i]
      if count then
        read[i].busy = read[i].busy + count
        if holder == node then read[i].mine = tonumber(count) end
      end
    end
  end
  return read
end

-- Why the group cannot start one more job than it has `taken`, and until when, if time will tell.
local function obstacle_of(groups, group, time)
  local terms = group.terms
  if terms.paused then return 'paused' end
  if group.held_until and group.held_until > time then return 'held', group.held_until end
  if terms.limit and group.busy + group.taken >= terms.limit then return 'full' end
  if not terms.rate then return nil end
  if not terms.most then
    local most, period = string.match(terms.rate, '^(%d+)/(%d+)$')
    if not most then error(groups.rate .. ' is not jobs/milliseconds', 0) end
    terms.most, terms.period = tonumber(most), tonumber(period)
  end
  -- The log has the times of the latest starts, newest first.
  local start = group.taken >= terms.most and time
    or tonumber(call('LINDEX', groups.rate_logs .. group.name, terms.most - 1 - group.taken))
  if start and start + terms.period * 1000 > time then return 'rate', start + terms.period * 1000 end
end

-- Logs a start at `time` for each job that has been taken from these groups, all of which have rates.
local function log_starts(groups, rated, time)
  local stamp, logs_by_period = whole(time), {}
  for i = 1, #rated do
    local group = rated[i]
    local terms, log, length = group.terms, groups.rate_logs .. group.name, 0
    for _ = 1, group.taken do length = call('LPUSH', log, stamp) end
    if length > terms.most then call('LTRIM', log, '0', terms.most - 1) end
    logs_by_period[terms.period] = logs_by_period[terms.period] or {}
    table.insert(logs_by_period[terms.period], log)
  end
  for period, logs in pairs(logs_by_period) do require('expiry/later').delete_all_after(logs, period + 1) end
end

return { common_terms = common_terms, log_starts = log_starts, obstacle_of = obstacle_of, read_groups = read_groups }
