-- Names a stretch of a queue's groups that have jobs waiting, largest backlog first.
--
-- Request: queue, skip, count, with_others.
-- Reply: waiting (how many groups have jobs waiting), limit?, rate?, names; and with_others: stopped
--   (those that are paused or held), and others (those with only jobs under way, a hold or settings).

local groups_of = require('features/group/groups').groups_of

local groups, MOST = groups_of(request.queue), 1000
local stopped, others = {}, {}
local function add(name, is_stopped)
  if is_stopped then stopped[#stopped + 1] = name end
  if not call('ZSCORE', groups.backlogs, name) then others[#others + 1] = name end
end

if request.with_others then
  for _, node in ipairs(call('SMEMBERS', groups.holders)) do
    if #others < MOST and call('EXISTS', in_progress_key(groups.queue, node)) == 1 then
      for _, name in ipairs(call('HKEYS', groups.slots .. node)) do add(name) end
    end
  end
  local configured = call('ZRANGE', key('reverk:group-configured', groups.queue), 0, MOST - 1)
  for i, settings in ipairs(#configured > 0 and call('HMGET', groups.settings, unpack(configured)) or {}) do
    add(configured[i], settings and cjson.decode(settings).paused)
  end
  for _, name in ipairs(call('ZRANGEBYSCORE', groups.holds, whole(now() * 1e6), '+inf', 'LIMIT', 0, MOST)) do
    add(name, true)
  end
end
return named({
  waiting = call('ZCARD', groups.backlogs), limit = call('GET', groups.limit), rate = call('GET', groups.rate),
  names = call('ZREVRANGE', groups.backlogs, request.skip, request.skip + request.count - 1),
  stopped = stopped, others = others,
})
