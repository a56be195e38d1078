-- The record of nodes that died. It is only for operators, so callers let no failure of it hold up
-- a recovery.

-- A node's jobs go back in chunks, perhaps by several reapers.
local function count_recovered(node, jobs) call('HINCRBY', key('reverk:session', node), 'recovered', jobs) end

-- `kept` is { deaths, seconds }. Must come before the node's session and report are deleted.
local function record_death(node, kept)
  local session = call('HMGET', key('reverk:session', node), 'recovered', 'has_resigned')
  -- A peer may reap a node between the last two steps of its shutdown.
  if session[2] then return end
  local has_report, report = pcall(cjson.decode, call('GET', key('reverk:node', node)))
  local deaths = key('reverk:deaths')
  call('LPUSH', deaths, cjson.encode({
    node = node, host = has_report and report.host or nil, at = now(), jobs = tonumber(session[1]) or 0,
  }))
  call('LTRIM', deaths, 0, kept.deaths - 1)
  call('EXPIRE', deaths, kept.seconds)
end

return { count_recovered = count_recovered, record_death = record_death }
