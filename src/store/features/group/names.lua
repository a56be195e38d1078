-- Names a queue's groups: those that have jobs waiting, largest backlog first, and then those that
-- only have jobs under way, a hold or settings.
--
-- Request: queue, skip, count.
-- Reply: waiting (how many groups have jobs waiting), limit?, rate?, names, others (which may repeat).

local groups_of = require('features/group/groups').groups_of

local groups = groups_of(request.queue)
local names, others = call('ZREVRANGE', groups.backlogs, request.skip, request.skip + request.count - 1), {}
local function add(more)
  for _, name in ipairs(more) do
    if not call('ZSCORE', groups.backlogs, name) then others[#others + 1] = name end
  end
end

if #names < request.count then
  for _, node in ipairs(call('SMEMBERS', groups.holders)) do
    if #others < 1000 and call('EXISTS', in_progress_key(groups.queue, node)) == 1 then
      add(call('HKEYS', groups.slots .. node))
    end
  end
  add(call('ZRANGEBYSCORE', groups.holds, whole(now() * 1e6), '+inf', 'LIMIT', 0, 1000))
  add(call('ZRANGE', key('reverk:group-configured', groups.queue), 0, 999))
end
return named({
  waiting = call('ZCARD', groups.backlogs), limit = call('GET', groups.limit), rate = call('GET', groups.rate),
  names = names, others = others,
})
