-- Request: queue? (the only name to look for), unused_seconds.
-- Reply: { time, { processed, failed, recovered, trimmed, scheduled, retry, dead }, registered queues,
--   unused names, whether one of those has lapsed }.

local function counter(name) return tonumber(call('GET', key(name))) or 0 end
local time, queues, unused, only = now(), key('queues'), key('reverk:unused'), request.queue

local registered, unused_names
if only then
  registered = { call('SISMEMBER', queues, only) == 1 and only or nil }
  unused_names = { call('ZSCORE', unused, only) and only or nil }
else
  registered, unused_names = call('SMEMBERS', queues), call('ZRANGE', unused, 0, -1)
end

return {
  string.format('%.6f', time),
  {
    counter('stat:processed'), counter('stat:failed'), counter('reverk:recovered'), counter('reverk:trimmed'),
    call('ZCARD', key('schedule')), call('ZCARD', key('retry')), call('ZCARD', key('dead')),
  },
  registered, unused_names,
  call('ZCOUNT', unused, '-inf', whole(time - request.unused_seconds)) > 0,
}
