-- A pause or a limit may name a queue that does not exist, by mistake or ahead of its first job.
-- Such names are kept apart, scored by when they were last set. The settings themselves have no
-- expiry, which a queue that does come to exist would inherit.

local unused = key('reverk:unused')

local function control_keys(queue)
  return key('reverk:paused', queue), key('reverk:limit', queue), key('reverk:rate', queue),
    key('reverk:group-limit', queue), key('reverk:group-rate', queue), key('reverk:group-settings', queue),
    key('reverk:group-configured', queue)
end

local function queue_exists(queue)
  return call('SISMEMBER', key('queues'), queue) == 1
    or call('EXISTS', key('queue', queue), key('reverk:held', queue), key('stat:processed', queue)) > 0
end

local function lapse_unused()
  local lapsed = call('ZRANGEBYSCORE', unused, '-inf', whole(now() - request.unused_seconds), 'LIMIT', 0, 1000)
  for _, queue in ipairs(lapsed) do
    if queue_exists(queue) then call('SADD', key('queues'), queue) else call('DEL', control_keys(queue)) end
    call('ZREM', unused, queue)
  end
end

return { control_keys = control_keys, unused = unused, lapse_unused = lapse_unused, queue_exists = queue_exists }
