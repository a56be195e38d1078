local groups_of = require('features/group/groups').groups_of

-- Sets one of a group's own settings (limit, rate, weight or paused), or with no value removes it.
local function set_for_group(queue, name, field, value)
  local groups, configured = groups_of(queue), key('reverk:group-configured', queue)
  local own = cjson.decode(call('HGET', groups.settings, name) or '{}')
  own[field] = value
  if next(own) then
    -- Those that are paused are listed first.
    call('ZADD', configured, own.paused and -1 or 0, name)
    call('HSET', groups.settings, name, cjson.encode(own))
  else
    call('HDEL', groups.settings, name)
    call('ZREM', configured, name)
  end
  groups.reconsider({ name })
end

return { set_for_group = set_for_group }
