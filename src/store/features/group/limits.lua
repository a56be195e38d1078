-- A node starts a prefetched job within this time, or else hands it back: see `fetcher/prefetch.rs`.
local PREFETCH_MS = 100
-- A job that is handed back wastes one start until the period ends, so a long period allows no prefetch.
local LONGEST_PERIOD_TO_PREFETCH_MS = 60000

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

-- When the start that lies `places` before the group's next one leaves the period, in microseconds.
local function end_of_period(groups, group, places, time)
  -- The log has the times of the latest starts, newest first.
  group.log = group.log or groups.rate_logs .. group.name
  local start = group.taken >= places and time or call('LINDEX', group.log, places - 1 - group.taken)
  return start and start + group.terms.period * 1000 or 0
end

-- Why the group cannot start one more job than it has `taken`, and until when, if time will tell.
-- A group with a rate `may_prefetch` that job if it has used less than half of the rate.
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
    terms.half = terms.period <= LONGEST_PERIOD_TO_PREFETCH_MS and math.floor(terms.most / 2) or 0
  end
  group.may_prefetch = end_of_period(groups, group, terms.half, time) + PREFETCH_MS * 1000 <= time
  if group.may_prefetch then return nil end
  local ends = end_of_period(groups, group, terms.most, time)
  if ends > time then return 'rate', ends end
end

-- Logs a start for each job that has been taken from these groups, whose rates `obstacle_of` has read.
-- If a group `has_prefetched`, its jobs are logged as late as they may start.
local function log_starts(rated, time)
  local prompt, late, logs_by_period = whole(time), whole(time + PREFETCH_MS * 1000), {}
  for i = 1, #rated do
    local group = rated[i]
    local terms, log, length = group.terms, group.log, 0
    for _ = 1, group.taken do length = call('LPUSH', log, group.has_prefetched and late or prompt) end
    if length > terms.most then call('LTRIM', log, '0', terms.most - 1) end
    local logs = logs_by_period[terms.period] or {}
    logs[#logs + 1], logs_by_period[terms.period] = log, logs
  end
  for period, logs in pairs(logs_by_period) do
    require('expiry/later').delete_all_after(logs, period + PREFETCH_MS + 1)
  end
end

return { common_terms = common_terms, log_starts = log_starts, obstacle_of = obstacle_of, read_groups = read_groups }
